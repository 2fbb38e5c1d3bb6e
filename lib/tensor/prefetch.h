#pragma once

#include <cstddef>

namespace stoker {

// Starts bringing a line, or all the lines of some bytes, into the CPU's cache.
inline void prefetch(const void* line) {
  __builtin_prefetch(line);
  asm volatile("");  // GCC deletes a loop or a function that only prefetches.
}

inline void prefetch(const std::byte* bytes, std::size_t size) {
  for (std::size_t at = 0; at < size; at += 64) prefetch(bytes + at);
}

}  // namespace stoker
