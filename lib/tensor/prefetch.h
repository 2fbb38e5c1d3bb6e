#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace stoker {

inline constexpr std::size_t kCacheLine = 64;

// Starts bringing a line, or all the lines of some bytes, into the CPU's cache.
inline void prefetch(const void* line) {
  __builtin_prefetch(line);
  asm volatile("");  // GCC deletes a loop or a function that only prefetches.
}

inline void prefetch(const std::byte* bytes, std::size_t size) {
  for (std::size_t at = 0; at < size; at += kCacheLine) prefetch(bytes + at);
}

// An array that is about to be read at scattered indices.
struct IndexedArray {
  // Not into the nearest cache, which a batch's entries would overflow.
  void prefetch(std::span<const std::int64_t> indices) const {
    if (first == nullptr) return;
    for (const std::int64_t index : indices) {
      __builtin_prefetch(first + (index >> shift) * entry_size, 0, 2);
      asm volatile("");
    }
  }

  const std::byte* first = nullptr;  // Null if there is none.
  std::size_t entry_size = 0;
  int shift = 0;  // An entry serves 2^shift indices.
};

}  // namespace stoker
