#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "lib/dataset/row_arrays.h"
#include "stoker/byte_buffer.h"

namespace stoker {

// A list of rows, small enough to stay in the CPU's cache where neighbours in it are close, as after a split or a
// filter. Each is kept as its distance from the least of its group, in as few bytes as the largest distance needs.
class RowList {
 public:
  explicit RowList(std::span<const std::int64_t> rows);

  // Whether neighbours in it lie hundreds of rows apart, somewhere.
  bool is_scattered() const { return largest_ > UINT16_MAX; }

  // The rows that stand at these indices.
  std::vector<std::int64_t> look_up(std::span<const std::int64_t> indices) const;
  // The same, and locates them. That is quicker than one after the other, since their waits for memory overlap.
  std::vector<std::int64_t> look_up(std::span<const std::int64_t> indices, const RowArrays& arrays,
                                    std::span<Cell> out) const;

 private:
  template <typename Use>
  std::vector<std::int64_t> stream(std::span<const std::int64_t> indices, const Use& use) const;

  std::vector<std::int64_t> least_;
  ByteBuffer distances_;
  std::uint64_t largest_ = 0;
};

}  // namespace stoker
