#pragma once

#include <cstdint>
#include <functional>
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

  // Where the rows come from long runs that are mixed: calls `use` with some runs that are about to come. As a reader
  // goes on, that gives each run once.
  struct Advance {
    std::int64_t start;  // Where the reader began.
    std::int64_t from;
    std::int64_t to;
  };
  using UseRows = std::function<void(std::span<const std::int64_t>)>;
  virtual void for_coming_runs(std::int64_t /*epoch*/, const Advance& /*positions*/, const UseRows& /*use*/) const {}
  // The most rows that lie in such runs at once: those being mixed, and those about to come.
  virtual std::int64_t rows_in_runs() const { return 0; }
};

std::shared_ptr<const Sequence> stored_order();
std::shared_ptr<const Sequence> global_shuffle(std::int64_t rows, std::uint64_t seed);
// Independent draws, in proportion to each row's weight.
std::shared_ptr<const Sequence> weighted_draws(std::span<const double> weights, std::uint64_t seed);

bool are_consecutive(std::span<const std::int64_t> numbers);

// The weights as shares of 1. Throws if one is negative or not finite, or all are zero.
std::vector<double> shares_of(std::span<const double> weights);

}  // namespace stoker
