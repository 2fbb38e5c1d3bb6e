#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "lib/loader/collator.h"
#include "lib/loader/direct_pages.h"
#include "lib/loader/read_units.h"
#include "lib/loader/readers.h"
#include "lib/storage/mapping.h"

namespace stoker {

// Chooses how each range that a cold pass needs is read. Advice to the kernel reads exactly those pages, but fills the
// cache 4 KiB at a time, which takes more CPU time than a fast disk leaves. So where nothing is lost by it,
//   - whole stretches are read, if the ranks on this machine come to the rest of them before they could be evicted, and
//   - long ranges are read past the cache, if the data is too large for the cache to be of use.
class ReadPlanner {
 public:
  struct Reads {
    std::vector<Readers::Job> jobs;
    std::shared_ptr<DirectPages> direct;  // Null if there are none. They are not among the jobs.
  };

  // The collator and the units must outlive it.
  ReadPlanner(const Collator& collator, const ReadUnits& units, std::int64_t steps_in_flight);

  // Call it for the units in order. It calls `poll` now and then.
  Reads plan(std::int64_t unit, const std::function<void()>& poll);
  std::size_t threads() const;

 private:
  // What the pass uses most of. Each implies those before it.
  enum class Density : std::uint8_t { sparse, pages_with_neighbours, pages, bytes };

  std::int64_t first_settled_unit(std::int64_t steps_in_flight) const;
  bool reads_stretches(const Range& range, std::int64_t unit) const;
  void add_stretches(const Ranges& stretches, const std::shared_ptr<const Pins>& pins, std::vector<Readers::Job>& jobs);

  const Collator& collator_;
  const ReadUnits& units_;
  std::int64_t settled_unit_;
  Density density_ = Density::sparse;
  bool shares_stretches_ = false;  // With other ranks on this machine, as they go through the same ones in order.
  bool is_small_ = false;
  bool is_oversized_ = false;
  bool checks_ahead_ = false;
  std::set<std::pair<std::size_t, std::uint64_t>> stretches_read_;  // The hash of each one's path, and its offset.
  std::shared_ptr<const HugePageReader> reader_;  // Of the last stretch, since the next is mostly in the same shard.
};

}  // namespace stoker
