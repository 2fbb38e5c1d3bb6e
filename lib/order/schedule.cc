#include "lib/order/schedule.h"

#include <algorithm>

#include "lib/order/random.h"
#include "lib/tensor/bits.h"
#include "lib/tensor/message.h"

namespace stoker {

Positions Sharing::own(std::int64_t first, std::int64_t end) const {
  if (world_size == 1) return {first, end - first, 1};
  if (in_slices) {
    const std::int64_t slice = (rank + below(derive(0, first), world_size)) % world_size;
    const auto start = [&](std::int64_t index) {
      return first + (end - first) / world_size * index + std::min(index, (end - first) % world_size);
    };
    return {start(slice), start(slice + 1) - start(slice), 1};
  }
  first += (rank - first % world_size + world_size) % world_size;
  return {first, first < end ? divide_up(end - first, world_size) : 0, world_size};
}

Schedule::Schedule(std::int64_t start, std::int64_t end, std::int64_t batch_size, const Sharing& sharing)
    : sharing_(sharing), start_(start), end_(end), step_size_(batch_size * sharing.world_size) {
  const std::int64_t tail = (end - start) % step_size_;
  steps_ = (end - start) / step_size_ + (tail > 0 && !sharing.drop_last ? 1 : 0);
  if (sharing.drop_last || tail == 0 || tail >= sharing.world_size) return;
  if (steps_ > 1 && batch_size > 1) {
    borrowed_ = sharing.world_size - tail;
  } else {
    check_empty_allowed();
  }
}

Schedule::Schedule(std::int64_t start, std::span<const std::int64_t> batch_ends, const Sharing& sharing)
    : sharing_(sharing), start_(start), end_(batch_ends.empty() ? 0 : batch_ends.back()), cuts_{start} {
  cuts_.insert(cuts_.end(), std::ranges::upper_bound(batch_ends, start), batch_ends.end());
  const std::int64_t batches = std::ssize(cuts_) - 1;
  steps_ = sharing.drop_last ? batches / sharing.world_size : divide_up(batches, sharing.world_size);
  std::int64_t missing = steps_ * sharing.world_size - batches;
  for (std::int64_t batch = batches - 1; batch >= 0 && missing > 0; --batch) {
    const std::int64_t size = cuts_[batch + 1] - cuts_[batch];
    const std::int64_t parts = std::min(size, missing + 1);
    for (std::int64_t part = 1; part < parts; ++part) cuts_.push_back(cuts_[batch] + size * part / parts);
    missing -= parts - 1;
  }
  if (missing > 0) check_empty_allowed();
  std::ranges::sort(cuts_);
  cuts_.resize(steps_ * sharing.world_size + 1, end_);
}

std::int64_t Schedule::start_of(std::int64_t step) const {
  if (!cuts_.empty()) return cuts_[step * sharing_.world_size];
  return std::min(start_ + step * step_size_ - (step == steps_ - 1 ? borrowed_ : 0), end_);
}

std::int64_t Schedule::position_after(std::int64_t steps) const { return steps == steps_ ? end_ : start_of(steps); }

Positions Schedule::positions(std::int64_t step) const {
  if (cuts_.empty()) return sharing_.own(start_of(step), start_of(step + 1));
  const std::int64_t batch = step * sharing_.world_size + sharing_.rank;
  return {cuts_[batch], cuts_[batch + 1] - cuts_[batch], 1};
}

void Schedule::check_empty_allowed() const {
  if (sharing_.allow_empty) return;
  fail(ErrorCode::invalid_argument, "the epoch's ", end_ - start_, " remaining rows cannot give each of ",
       sharing_.world_size,
       " ranks a row at every step. Set drop_last to leave the last ones out, or allow_empty to "
       "give some ranks an empty last batch.");
}

}  // namespace stoker
