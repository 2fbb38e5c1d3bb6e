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
Hash128 hash128(std::span<const std::byte> bytes);

}  // namespace stoker
