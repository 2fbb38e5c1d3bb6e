#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "lib/tensor/prefetch.h"

// The copy at the heart of a stacked batch. The benchmark's limit runs this same loop.
namespace stoker {

// The CPU follows the rest of a row by itself.
inline void prefetch_start(const std::byte* row, std::size_t size) { prefetch(row, std::min<std::size_t>(size, 512)); }

inline constexpr std::size_t kRowsAhead = 8;

template <std::size_t kSize, typename AddressOf>
void gather_small(std::size_t rows, const AddressOf& address_of, std::byte* out) {
  constexpr std::size_t kAhead = 32;
  for (std::size_t i = 0; i < rows; ++i) {
    if (kSize > 8 && i + kAhead < rows) prefetch(address_of(i + kAhead));
    std::memcpy(out + i * kSize, address_of(i), kSize);
  }
}

// Copies `rows` values of `size` bytes, from address_of(0) on, to `out`.
template <typename AddressOf>
void gather(std::size_t rows, std::size_t size, const AddressOf& address_of, std::byte* out) {
  switch (size) {
    case 0:
      return;
    case 1:
      return gather_small<1>(rows, address_of, out);
    case 2:
      return gather_small<2>(rows, address_of, out);
    case 4:
      return gather_small<4>(rows, address_of, out);
    case 8:
      return gather_small<8>(rows, address_of, out);
    case 16:
      return gather_small<16>(rows, address_of, out);
    case 32:
      return gather_small<32>(rows, address_of, out);
    case 64:
      return gather_small<64>(rows, address_of, out);
    default:
      for (std::size_t i = 0; i < std::min(rows, kRowsAhead); ++i) prefetch_start(address_of(i), size);
      for (std::size_t i = 0; i < rows; ++i) {
        if (i + kRowsAhead < rows) prefetch_start(address_of(i + kRowsAhead), size);
        std::memcpy(out + i * size, address_of(i), size);
      }
  }
}

}  // namespace stoker
