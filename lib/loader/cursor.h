#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "lib/loader/ordering.h"

namespace stoker {

// Which epoch a loader is in, and how far: the rules for new passes, set_epoch, peeking and loaded states.
class Cursor {
 public:
  // The ordering must outlive it.
  explicit Cursor(Ordering& ordering) : ordering_(ordering) {}

  // Of the pass under way, or else of the next one.
  const std::shared_ptr<const PassPlan>& plan() const { return running_ ? running_->plan : next_plan(); }
  std::int64_t epoch() const { return running_ ? running_->plan->epoch : next_.epoch; }
  std::int64_t epoch_steps() const;

  // Returns the pass's number.
  std::uint64_t begin_pass();
  bool is_current(std::uint64_t pass) const { return pass == passes_; }
  bool has_more() const { return running_ && running_->delivered < running_->plan->schedule.steps(); }
  // These two need has_more().
  std::int64_t step() const { return running_.value().delivered; }
  void deliver();
  // Undoes the last delivery of the pass under way, if it has had one.
  void take_back();
  // The consumer saw the end of the pass, or dropped it before that.
  void finish_pass();
  void drop_pass();

  void set_epoch(std::int64_t epoch);
  LoaderState save() const { return ordering_.save(place_); }
  LoaderState save_before_delivery() const { return ordering_.save(place_before_delivery()); }
  void load(const LoaderState& state);

 private:
  struct Running {
    std::shared_ptr<const PassPlan> plan;
    Place start;
    std::int64_t delivered = 0;
    bool next_chosen = false;  // By a set_epoch during this pass.
  };

  const std::shared_ptr<const PassPlan>& next_plan() const;
  Place place_before_delivery() const;
  void set_next(Place place);

  Ordering& ordering_;
  Place place_;  // What a saved state says: just after what was delivered last.
  Place next_;   // Where the next pass starts.
  mutable std::shared_ptr<const PassPlan> next_plan_;
  mutable std::shared_ptr<const PassPlan> whole_plan_;  // Of an epoch that was resumed.
  std::optional<Place> loaded_;                         // Until a pass counts.
  bool may_peek_ = true;
  std::uint64_t passes_ = 0;
  std::optional<Running> running_;
};

}  // namespace stoker
