#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace stoker {

// `count` positions: first, first + stride, and so on.
struct Positions {
  std::int64_t first = 0;
  std::int64_t count = 0;
  std::int64_t stride = 1;
};

struct Sharing {
  // The rank's positions from `first` up to `end`.
  Positions own(std::int64_t first, std::int64_t end) const;

  std::int64_t rank = 0;
  std::int64_t world_size = 1;
  bool drop_last = false;
  bool allow_empty = false;
  // A rank takes the positions equal to it modulo the world size, which keeps it to its own lanes of a block order.
  // In a mixture's repeating pattern that could keep it to one source, so there it takes a slice, picked at random.
  bool in_slices = false;
};

// Cuts what is left of an epoch, from position `start` up to `end`, into steps that every rank takes.
// The constructors throw if the sharing leaves no way to give each rank a row at each step.
class Schedule {
 public:
  // Each step is a stretch of batch_size times world_size positions, which the ranks take in turn.
  // If the last is too short to go round, it borrows from the one before.
  Schedule(std::int64_t start, std::int64_t end, std::int64_t batch_size, const Sharing& sharing);
  // Each step gives each rank one of the planned batches. The last are split until they go round.
  Schedule(std::int64_t start, std::span<const std::int64_t> batch_ends, const Sharing& sharing);

  std::int64_t steps() const { return steps_; }
  // Where the epoch stands after this many steps. After the last, that is its end.
  std::int64_t position_after(std::int64_t steps) const;
  Positions positions(std::int64_t step) const;

 private:
  std::int64_t start_of(std::int64_t step) const;
  void check_empty_allowed() const;

  Sharing sharing_;
  std::int64_t start_;
  std::int64_t end_;
  std::int64_t steps_ = 0;
  std::int64_t step_size_ = 0;
  std::int64_t borrowed_ = 0;
  std::vector<std::int64_t> cuts_;  // Only for planned batches: where each starts, and the last ends.
};

}  // namespace stoker
