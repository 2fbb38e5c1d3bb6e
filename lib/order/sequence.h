#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "lib/tensor/prefetch.h"

namespace stoker {

// Which row stands at each position of each epoch: a pure function, safe to call from any thread.
class Sequence {
 public:
  virtual ~Sequence() = default;

  // Replaces each position with its row.
  virtual void to_rows(std::int64_t epoch, std::span<std::int64_t> positions) const = 0;
  // The same, and prefetches those rows' entries in `next`.
  virtual void to_rows_of(IndexedArray next, std::int64_t epoch, std::span<std::int64_t> positions) const {
    to_rows(epoch, positions);
    next.prefetch(positions);
  }
};

std::shared_ptr<const Sequence> stored_order();
std::shared_ptr<const Sequence> global_shuffle(std::int64_t rows, std::uint64_t seed);
// Independent draws, in proportion to each row's weight.
std::shared_ptr<const Sequence> weighted_draws(std::span<const double> weights, std::uint64_t seed);

bool are_consecutive(std::span<const std::int64_t> numbers);

// The weights as shares of 1. Throws if one is negative or not finite, or all are zero.
std::vector<double> shares_of(std::span<const double> weights);

}  // namespace stoker
