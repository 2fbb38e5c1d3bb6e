#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <type_traits>
#include <utility>

#include "lib/tensor/prefetch.h"

// The copy at the heart of a stacked batch. The benchmark's limit runs this same loop.
namespace stoker {

// The CPU follows the rest of a row by itself.
inline void prefetch_start(const std::byte* row, std::size_t size) { prefetch(row, std::min<std::size_t>(size, 512)); }

inline constexpr std::size_t kRowsAhead = 8;

// `Size` is a number, or a constant that spares each row a call.
template <typename Size, typename AddressOf>
void gather_sized(std::size_t rows, Size size, AddressOf address_of, std::byte* out) {
  // About as many cache lines as a core can wait for at once.
  constexpr std::size_t kLinesAhead = 96;
  const std::size_t ahead = std::min(std::max(kLinesAhead / ((size + 63) / 64), kRowsAhead), rows);
  std::array<const std::byte*, 128> ring;
  const auto fetch = [&](std::size_t i) { prefetch_start(ring[i % ring.size()] = address_of(i), size); };
  const auto copy = [&](std::size_t i) { std::memcpy(out + i * size, ring[i % ring.size()], size); };
  for (std::size_t i = 0; i < ahead; ++i) fetch(i);
  for (std::size_t i = ahead; i < rows; ++i) {
    fetch(i);
    copy(i - ahead);
  }
  for (std::size_t i = rows - ahead; i < rows; ++i) copy(i);
}

// Copies `rows` values of `size` bytes, from address_of(0) on, to `out`.
template <typename AddressOf>
void gather(std::size_t rows, std::size_t size, const AddressOf& address_of, std::byte* out) {
  const auto as_one_of = [&]<std::size_t... kSizes>(std::index_sequence<kSizes...>) {
    return ((size == kSizes &&
             (gather_sized(rows, std::integral_constant<std::size_t, kSizes>(), address_of, out), true)) ||
            ...);
  };
  if (size > 0 && !as_one_of(std::index_sequence<1, 2, 4, 8, 16, 32, 64>())) gather_sized(rows, size, address_of, out);
}

}  // namespace stoker
