#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "lib/loader/batch_data.h"
#include "lib/storage/threads.h"
#include "stoker/batch.h"

namespace stoker {

struct MadeBatch {
  Batch batch;
  std::uint64_t bytes;  // Of memory that it holds.
  BatchCosts costs;
};

// Makes batches ahead of one consumer, on helpers and on the consumer's own thread, and delivers them in order.
class Prefetcher {
 public:
  // A long wait calls `poll`, which throws once nobody wants the batch.
  using Make = std::function<MadeBatch(std::int64_t step, const std::function<void()>& poll)>;
  struct Bounds {
    std::int64_t batches;
    std::uint64_t bytes;
    std::uint64_t expected_batch_bytes;
  };

  // For the steps from `first` up to `end`. The helpers must outlive it.
  Prefetcher(Make make, std::int64_t first, std::int64_t end, const Bounds& bounds, const Helpers& helpers);
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;
  // Waits for the batches being made. In a forked child it abandons them.
  ~Prefetcher();

  // The next step's batch, or what making it threw. After it has thrown, it can only be destroyed.
  MadeBatch take();

 private:
  class Ring;

  std::shared_ptr<Ring> ring_;
  const Helpers& helpers_;
  bool started_ = false;
  std::uint64_t generation_ = process_generation();
};

}  // namespace stoker
