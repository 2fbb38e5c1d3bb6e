#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "lib/storage/cell.h"
#include "lib/storage/shard.h"

namespace stoker {

// How much may be mapped, in the whole process.
struct MappingBudget {
  std::int64_t count;
  std::int64_t bytes;
};

// The budget for shards that stay mapped. It is a variable so that tests can shrink it.
MappingBudget& resident_budget();

// Maps a dataset's shards when they are first needed. Safe to use from any thread, and after a fork.
//
// While the budget lasts, a shard stays mapped until the cache dies, so using it takes no lock and no
// reference count; under a shuffle, evicting would gain nothing. The others are kept by whoever pins them,
// and by a short list of the most recent.
class ShardCache {
 public:
  using Open = std::function<std::unique_ptr<Shard>(std::size_t ordinal)>;

  ShardCache(std::size_t shards, Open open) : open_(std::move(open)), resident_(shards) {}
  ShardCache(const ShardCache&) = delete;
  ShardCache& operator=(const ShardCache&) = delete;
  ~ShardCache();

  const Shard& get(std::size_t ordinal, Pins& pins) const {
    const Shard* shard = resident(ordinal);
    return shard != nullptr ? *shard : map(ordinal, pins);
  }
  // Null unless it is mapped for good.
  const Shard* resident(std::size_t ordinal) const { return resident_[ordinal].load(std::memory_order_acquire); }

 private:
  const Shard& map(std::size_t ordinal, Pins& pins) const;

  Open open_;
  mutable std::vector<std::atomic<const Shard*>> resident_;
  mutable std::vector<std::weak_ptr<const Shard>> passing_;  // The others, so that none is mapped twice at once.
};

}  // namespace stoker
