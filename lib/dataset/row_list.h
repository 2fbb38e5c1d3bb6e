#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "stoker/byte_buffer.h"

namespace stoker {

// A list of rows, small enough to stay in the CPU's cache where neighbours in it are close, as after a split or a
// filter. Each is kept as its distance from the least of its group, in as few bytes as the largest distance needs.
class RowList {
 public:
  explicit RowList(std::span<const std::int64_t> rows);

  // Replaces each index with the row that stands there.
  void look_up(std::span<std::int64_t> indices) const;

 private:
  std::vector<std::int64_t> least_;
  ByteBuffer distances_;
  std::uint64_t largest_ = 0;
};

}  // namespace stoker
