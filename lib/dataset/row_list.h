#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "lib/tensor/prefetch.h"
#include "stoker/byte_buffer.h"

namespace stoker {

// A list of rows, in few bytes, so that more of it stays in the CPU's caches. Where neighbours in it are close, as
// after a split, an entry is a 16-bit distance from the least row of its group. Otherwise it is the row, in 32 or 64
// bits.
class RowList {
 public:
  explicit RowList(std::span<const std::int64_t> rows);

  // Fills `rows` with those that stand at these indices. Prefetch their entries first.
  void look_up(std::span<const std::int64_t> indices, std::vector<std::int64_t>& rows) const;
  IndexedArray entries() const { return {entries_.bytes().data(), entry_size_}; }

 private:
  template <typename Use>
  void with_layout(const Use& use) const;

  std::vector<std::int64_t> least_;
  ByteBuffer entries_;
  std::size_t entry_size_ = sizeof(std::uint16_t);
};

}  // namespace stoker
