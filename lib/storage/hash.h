#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace stoker {

struct Hash128 {
  friend bool operator==(const Hash128&, const Hash128&) = default;

  std::uint64_t low = 0;
  std::uint64_t high = 0;
};

// XXH3, with the widest vectors that this CPU has.
std::uint64_t hash64(std::span<const std::byte> bytes);
// The same, and fetches the bytes that lie 4 KiB on. The CPU's own prefetcher stops at each page's end.
std::uint64_t hash64_in_run(std::span<const std::byte> bytes);
Hash128 hash128(std::span<const std::byte> bytes);

}  // namespace stoker
