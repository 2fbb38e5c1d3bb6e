#include "lib/order/permutation.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "lib/order/random.h"
#include "lib/tensor/vectorized.h"

namespace stoker {
namespace {

constexpr std::size_t kLanes = 64;

constexpr std::uint32_t round_function(std::uint32_t half, std::uint32_t key) {
  const std::uint32_t x = (half ^ key) * 0x9E3779B1U;
  return (x ^ (x >> 15)) * 0x85EBCA6BU;  // Only its high bits are used.
}

// Both map a random number into [0, bound), to the same value. The second is for bounds up to 2^16, and spares vectors
// widening their lanes.
constexpr auto kScale = [](std::uint32_t random, std::uint32_t bound) {
  return static_cast<std::uint32_t>((std::uint64_t{random} * bound) >> 32);
};
constexpr auto kScaleToSmall = [](std::uint32_t random, std::uint32_t bound) {
  return ((random >> 16) * bound + (((random & 0xFFFF) * bound) >> 16)) >> 16;
};

struct Nothing {
  void operator()() const {}
};

// Calls `meanwhile` after each pair of rounds.
template <std::size_t kCount, typename Meanwhile = Nothing>
[[gnu::always_inline]] inline void encrypt(const Permutation::Network& network, std::int64_t* indices,
                                           const Meanwhile& meanwhile = {}) {
  const int low_bits = network.low_bits;
  const std::uint32_t height = network.height;
  const std::uint32_t low_mask = (std::uint32_t{1} << low_bits) - 1;
  std::array<std::uint32_t, kCount> low;
  std::array<std::uint32_t, kCount> high;
  for (std::size_t i = 0; i < kCount; ++i) {
    low[i] = static_cast<std::uint32_t>(indices[i]) & low_mask;
    high[i] = static_cast<std::uint32_t>(static_cast<std::uint64_t>(indices[i]) >> low_bits);
  }
  for (int round = 0; round < network.rounds; round += 2) {
    const std::uint32_t high_key = network.keys[round];
    const std::uint32_t low_key = network.keys[round + 1];
    const auto mix_high = [&](auto scale) {
      for (std::size_t i = 0; i < kCount; ++i) {
        const std::uint32_t sum = high[i] + scale(round_function(low[i], high_key), height);
        high[i] = std::min(sum, sum - height);
      }
    };
    height <= 1U << 16 ? mix_high(kScaleToSmall) : mix_high(kScale);
    // In a loop of its own, since the CPU overlaps short chains of multiplications better than long ones.
    for (std::size_t i = 0; i < kCount; ++i)
      low[i] = (low[i] + (round_function(high[i], low_key) >> (32 - low_bits))) & low_mask;
    meanwhile();
  }
  for (std::size_t i = 0; i < kCount; ++i)
    indices[i] = static_cast<std::int64_t>(std::uint64_t{high[i]} << low_bits | low[i]);
}

// Sends the few results that fall past the size through again.
template <std::size_t kCount, typename Meanwhile = Nothing>
[[gnu::always_inline]] inline void permute(const Permutation::Network& network, std::int64_t size,
                                           std::int64_t* indices, const Meanwhile& meanwhile = {}) {
  encrypt<kCount>(network, indices, meanwhile);
  std::int64_t signs = -1;
  for (std::size_t i = 0; i < kCount; ++i) signs &= indices[i] - size;
  if (signs < 0) return;
  for (std::size_t i = 0; i < kCount; ++i) {
    while (indices[i] >= size) encrypt<1>(network, indices + i);
  }
}

template <std::size_t kCount>
void permute_padded(const Permutation::Network& network, std::int64_t size, std::span<std::int64_t> indices) {
  std::array<std::int64_t, kCount> padded;
  for (std::size_t i = 0; i < kCount; ++i) padded[i] = indices[std::min(i, indices.size() - 1)];
  permute<kCount>(network, size, padded.data());
  std::copy_n(padded.begin(), indices.size(), indices.begin());
}

void permute_lanes(const Permutation::Network& network, std::int64_t size, std::span<std::int64_t> indices,
                   IndexedArray next) {
  std::size_t done = 0;
  std::size_t fetched = 0;
  // A few at a time, since a burst would stall the rounds behind it.
  const auto fetch_some = [&] {
    if (fetched < done) next.prefetch(indices.subspan(std::exchange(fetched, fetched + kLanes / 2), kLanes / 2));
  };
  // Each round waits for the last, so more lanes cost little more.
  for (; done + 2 * kLanes <= indices.size(); done += 2 * kLanes)
    permute<2 * kLanes>(network, size, &indices[done], fetch_some);
  for (; done + kLanes <= indices.size(); done += kLanes) permute<kLanes>(network, size, &indices[done]);
  const std::span rest = indices.subspan(done);
  if (rest.size() <= 1 || size < std::int64_t{kLanes}) {  // In a tiny grid, each lane may go through many times.
    for (std::int64_t& index : rest) permute<1>(network, size, &index);
  } else if (rest.size() <= kLanes / 8) {
    permute_padded<kLanes / 8>(network, size, rest);
  } else if (rest.size() <= kLanes / 4) {
    permute_padded<kLanes / 4>(network, size, rest);
  } else if (rest.size() <= kLanes / 2) {
    permute_padded<kLanes / 2>(network, size, rest);
  } else {
    permute_padded<kLanes>(network, size, rest);
  }
  next.prefetch(indices.subspan(fetched));
}

}  // namespace

Permutation::Permutation(std::int64_t size, std::uint64_t key) : size_(size) {
  // A small grid needs more rounds to mix, and a tiny one cannot reach every permutation.
  const auto cells = static_cast<std::uint64_t>(std::max<std::int64_t>(size, 64));
  network_.low_bits = static_cast<int>(std::bit_width(cells - 1)) / 2;
  network_.height = static_cast<std::uint32_t>(((cells - 1) >> network_.low_bits) + 1);
  network_.rounds = size < 4096 ? 24 : 8;
  key = derive(key, size);
  for (int round = 0; round < network_.rounds; ++round)
    network_.keys[round] = static_cast<std::uint32_t>(derive(key, round));
}

std::int64_t Permutation::operator()(std::int64_t index) const {
  permute<1>(network_, size_, &index);
  return index;
}

void Permutation::apply(std::span<std::int64_t> indices, IndexedArray next) const {
  vectorized_integers([&] { permute_lanes(network_, size_, indices, next); });
}

}  // namespace stoker
