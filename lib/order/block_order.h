#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "lib/order/sequence.h"

namespace stoker {

struct BlockShape {
  friend bool operator==(const BlockShape&, const BlockShape&) = default;

  // For rows of about this size.
  static BlockShape for_row_bytes(double bytes);
  // Throws if a count is out of range, or the run is not a power of two.
  BlockShape checked() const;

  std::int64_t lanes = 0;
  std::int64_t run = 0;     // Consecutive rows that stay together.
  std::int64_t window = 0;  // The runs that a lane mixes at a time.
};

// Shuffled runs of rows, mixed within a bounded window.
//
// The runs are shuffled and laid end to end, and that list is cut into windows. Each lane has its own
// stretch of each window, which it goes through in a shuffled order, and position p belongs to lane
// p modulo the number of lanes. The cuts between runs move from epoch to epoch.
class BlockOrder final : public Sequence {
 public:
  BlockOrder(std::int64_t rows, std::uint64_t seed, const BlockShape& shape)
      : rows_(rows), seed_(seed), shape_(shape.checked()) {}

  void to_rows(std::int64_t epoch, std::span<std::int64_t> positions) const override;
  void for_coming_runs(std::int64_t epoch, const Advance& positions, const UseRows& use) const override;
  std::int64_t rows_in_runs() const override { return std::min(rows_, 2 * window_positions()); }

  std::int64_t lanes() const { return shape_.lanes; }
  std::int64_t window_positions() const { return shape_.lanes * shape_.window * shape_.run; }
  // Appends the rows that one lane has in one window, run by run.
  void add_lane_rows(std::int64_t epoch, std::int64_t window, std::int64_t lane, std::vector<std::int64_t>& rows) const;

 private:
  struct Window;

  // Valid until this thread asks again.
  Window& window_at(std::int64_t epoch, std::int64_t index) const;

  std::int64_t rows_;
  std::uint64_t seed_;
  BlockShape shape_;
};

}  // namespace stoker
