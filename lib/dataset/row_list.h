#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "lib/tensor/prefetch.h"
#include "stoker/byte_buffer.h"

namespace stoker {

// A list of rows, in few bytes, so that more of it stays in the CPU's caches. An entry is the first of these that fits:
//   - where the rows rise closely, as after a split, a word with a bit for each row that 8 to 32 of them pass;
//   - where neighbours are close, a 16-bit distance from the least row of its group;
//   - the row, in 32 or 64 bits.
class RowList {
 public:
  explicit RowList(std::span<const std::int64_t> rows);

  // Fills `rows` with those that stand at these indices, and may be the same memory. Prefetch their entries first.
  void look_up(std::span<const std::int64_t> indices, std::span<std::int64_t> rows) const;
  IndexedArray entries() const { return {entries_.bytes().data(), entry_size_, shift_}; }

 private:
  template <typename Use>
  void with_layout(const Use& use) const;
  bool store_as_bits(std::span<const std::int64_t> rows, int shift);

  std::vector<std::int64_t> least_;
  ByteBuffer entries_;
  std::size_t entry_size_ = sizeof(std::uint16_t);
  int shift_ = 0;  // An entry holds 2^shift rows.
};

}  // namespace stoker
