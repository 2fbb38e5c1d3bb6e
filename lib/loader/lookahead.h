#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "lib/loader/collator.h"
#include "lib/loader/read_planner.h"

namespace stoker {

// Reads what a pass will need next, but only while that turns out not to be in memory:
// a major fault switches it on, and a run of units that read nothing switches it off.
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
  struct Fetched {
    bool is_cold = false;
    std::optional<Usage> start{};  // Only where the step is likely to have something to charge to the disk.
    Collator::Copies copies{};
  };

  // The options must be resolved. `machine_share` is that of resolve_options.h.
  Lookahead(std::shared_ptr<const Collator> collator, std::shared_ptr<const PassPlan> plan, std::int64_t first_step,
            const LoaderOptions& options, double machine_share);
  Lookahead(const Lookahead&) = delete;
  Lookahead& operator=(const Lookahead&) = delete;
  ~Lookahead() { ending_ = true; }

  // Call these around collating a step's rows. The first waits until they have been read, and calls `poll` meanwhile.
  Fetched before(std::int64_t step, const std::function<void()>& poll);
  void after(std::int64_t step, const Fetched& fetched, Clock::duration elapsed, Cost& disk);

 private:
  bool has_faulted(const Usage& now) const;
  void probe();
  void start_units(std::int64_t step);
  void plan_unit(std::int64_t unit);
  Readers::Job counting_reads(Readers::Job job);
  void count_read(std::uint64_t bytes);
  Collator::Copies copies_for(std::int64_t step);

  std::shared_ptr<const Collator> collator_;
  std::shared_ptr<const PassPlan> plan_;
  std::int64_t first_step_;
  std::int64_t steps_in_flight_;
  bool shuffled_;
  double machine_share_;
  Clock::time_point made_at_ = Clock::now();
  std::atomic<bool> cold_{false};
  std::atomic<bool> was_slow_{true};               // The last cold step.
  std::atomic<std::uint64_t> bytes_uncharged_{0};  // What the readers have read since a step was last charged.
  std::atomic<std::int64_t> units_without_reads_{0};
  std::atomic<bool> ending_{false};

  std::mutex mutex_;
  std::unique_ptr<const ReadUnits> units_;  // From the first cold step on, which makes it under the mutex.
  std::int64_t next_unit_ = 0;
  std::map<std::int64_t, std::shared_ptr<const DirectPages>> copies_;
  std::int64_t first_unserved_ = first_step_;  // The first step that has yet to take its copies.
  std::set<std::int64_t> served_;              // Those after it that have.

  std::optional<ReadPlanner> planner_;  // Only the planning thread uses it. It refers to `units_`.

  // Last, so that they stop first.
  Readers readers_;
  Readers planning_;  // One thread, since it waits for the disk too: for each shard's header and index.
};

}  // namespace stoker
