#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "lib/loader/collator.h"
#include "lib/loader/ordering.h"

namespace stoker {

// Tells the kernel which pages a pass will need next, but only while they turn out not to be in memory:
// a major fault switches it on, and a stretch of advice that reads nothing switches it off.
// Safe to use from any thread.
class Lookahead {
 public:
  // What this thread has cost so far.
  struct Usage {
    static Usage now();

    Clock::time_point wall;
    Clock::duration cpu;
    std::int64_t major_faults;
    std::uint64_t bytes_read;
  };

  Lookahead(std::shared_ptr<const Collator> collator, std::shared_ptr<const PassPlan> plan, std::int64_t first_step);

  // Call these around fetching and collating a step's rows.
  std::optional<Usage> before(std::int64_t step, std::span<const std::int64_t> rows);
  void after(std::int64_t step, const std::optional<Usage>& start, Clock::duration elapsed, Cost& disk);

 private:
  // The pass is cut into units of reading: runs of steps, or under the block shuffle, each lane of each window.
  std::int64_t first_unit(std::int64_t step) const;
  std::int64_t last_unit(std::int64_t step) const;
  bool has_faulted(const Usage& now) const;
  void advise(std::int64_t unit) const;
  void probe(std::span<const std::int64_t> rows);

  std::shared_ptr<const Collator> collator_;
  std::shared_ptr<const PassPlan> plan_;
  const BlockOrder* blocks_;
  Clock::time_point made_at_ = Clock::now();
  std::int64_t first_step_;
  std::int64_t steps_per_unit_ = 1;
  std::int64_t units_ahead_ = 0;
  std::atomic<bool> cold_{false};
  std::atomic<std::int64_t> next_unit_{0};
  std::atomic<std::int64_t> units_without_reads_{0};
};

}  // namespace stoker
