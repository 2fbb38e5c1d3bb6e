#pragma once

#include <cstdint>

// Counter-based randomness, the same on every platform and in every release.
namespace stoker {

__extension__ using Uint128 = unsigned __int128;

// SplitMix64's output function.
constexpr std::uint64_t scramble(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
  return x ^ (x >> 31);
}

// The random number, or the further key, that `key` gives for `counter`.
constexpr std::uint64_t derive(std::uint64_t key, std::uint64_t counter) {
  return scramble(scramble(key) + (counter + 1) * 0x9E3779B97F4A7C15);
}

// Maps a random number into [0, bound).
constexpr std::int64_t below(std::uint64_t random, std::int64_t bound) {
  return static_cast<std::int64_t>((Uint128{random} * static_cast<std::uint64_t>(bound)) >> 64);
}

// Keeps the uses of one seed apart. The numbers are part of every saved order.
enum class Purpose : std::uint8_t { shuffle = 0, block = 1, sampling = 2, source = 3, batches = 4, row_seed = 5 };

constexpr std::uint64_t key_for(std::uint64_t seed, Purpose purpose, std::int64_t counter) {
  return derive(derive(seed, static_cast<std::uint64_t>(purpose)), counter);
}

}  // namespace stoker
