#include "lib/loader/cursor.h"

#include "lib/tensor/message.h"
#include "stoker/limits.h"

namespace stoker {

const std::shared_ptr<const PassPlan>& Cursor::next_plan() const {
  if (!next_plan_) next_plan_ = ordering_.plan(next_);
  return next_plan_;
}

std::int64_t Cursor::epoch_steps() const {
  if ((running_ ? running_->start : next_).position == 0) return plan()->schedule.steps();
  if (!whole_plan_ || whole_plan_->epoch != epoch()) whole_plan_ = ordering_.plan({epoch(), 0});
  return whole_plan_->schedule.steps();
}

std::uint64_t Cursor::begin_pass() {
  drop_pass();
  running_ = Running{next_plan(), next_};
  place_ = next_;
  set_next({next_.epoch + 1, 0});
  return ++passes_;
}

void Cursor::deliver() {
  Running& pass = running_.value();
  place_.position = pass.plan->schedule.position_after(++pass.delivered);
}

Place Cursor::place_before_delivery() const {
  if (!running_ || running_->delivered == 0) return place_;
  return {place_.epoch, running_->plan->schedule.position_after(running_->delivered - 1)};
}

void Cursor::take_back() {
  place_ = place_before_delivery();
  if (running_ && running_->delivered > 0) --running_->delivered;
}

void Cursor::finish_pass() {
  if (!running_) return;
  place_ = running_->next_chosen ? next_ : Place{place_.epoch, ordering_.epoch_size()};
  running_.reset();
  loaded_.reset();
  whole_plan_.reset();
  may_peek_ = false;
}

void Cursor::drop_pass() {
  if (!running_) return;
  if (may_peek_ && running_->delivered <= 1) {
    if (!running_->next_chosen) {
      next_ = running_->start;
      next_plan_ = running_->plan;
    }
    place_ = next_;
    may_peek_ = running_->delivered == 0;
  } else {
    if (running_->next_chosen) place_ = next_;
    loaded_.reset();
    may_peek_ = false;
  }
  running_.reset();
}

void Cursor::set_epoch(std::int64_t epoch) {
  if (epoch < 0 || epoch > kMaxRows) fail(ErrorCode::invalid_argument, "the epoch cannot be ", epoch);
  const bool state_is_unused = loaded_ && (!running_ || (may_peek_ && running_->delivered <= 1));
  set_next(state_is_unused && loaded_->epoch == epoch ? *loaded_ : Place{epoch, 0});
  if (running_) {
    running_->next_chosen = true;
  } else {
    place_ = next_;
  }
}

void Cursor::load(const LoaderState& state) {
  Ordering ordering = ordering_;
  const Place place = ordering.load(state);
  // A state from an epoch's very end goes on with the next, unless set_epoch asks for the nothing that is left.
  const bool at_end = place.position > 0 && place.position == ordering.epoch_size();
  const Place next = at_end ? Place{place.epoch + 1, 0} : place;
  next_plan_ = ordering.plan(next);  // Fails, with nothing changed, if the ranks cannot share the rows that are left.
  ordering_ = std::move(ordering);
  loaded_ = place_ = place;
  next_ = next;
  running_.reset();
  whole_plan_.reset();
  may_peek_ = true;
  ++passes_;
}

void Cursor::set_next(Place place) {
  next_ = place;
  next_plan_.reset();
}

}  // namespace stoker
