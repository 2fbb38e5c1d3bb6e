#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "lib/tensor/prefetch.h"

namespace stoker {

// A keyed permutation of [0, size) in O(1) memory.
//
// It is a Feistel network over a grid of about sqrt(size) by sqrt(size), whose width is a power of two.
// The few results that fall past the size go through it again.
class Permutation {
 public:
  Permutation(std::int64_t size, std::uint64_t key);

  std::int64_t operator()(std::int64_t index) const;
  // Replaces each index with its image, several times faster than one by one.
  // Meanwhile it fetches the images' entries in `next`, since its arithmetic leaves the memory idle.
  void apply(std::span<std::int64_t> indices, IndexedArray next = {}) const;

  struct Network {
    int low_bits = 0;
    std::uint32_t height = 0;
    int rounds = 0;
    std::array<std::uint32_t, 24> keys{};
  };

 private:
  std::int64_t size_;
  Network network_;
};

}  // namespace stoker
