#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "lib/order/sequence.h"

namespace stoker {

inline constexpr std::int64_t kMostDraws = std::int64_t{1} << 61;  // Before an epoch of a mixture.

// Interleaves sources by weight. Its rows are those of the sources laid end to end.
//
// A binary tree, in which the lightest sources lie deepest, shares out the draws. Of a node's first n
// draws its left side gets n times its share, rounded. So the source of any draw, and the count of that
// source's draws before it, take no search and no state.
class MixedOrder final : public Sequence {
 public:
  struct Source {
    std::int64_t rows;
    std::shared_ptr<const Sequence> order;  // Each of its epochs is one pass.
  };
  // Where these weights took over: the draws made by then, over all epochs, and how many each source had.
  struct Start {
    std::int64_t draws = 0;
    std::vector<std::int64_t> taken{};
  };

  MixedOrder(std::vector<Source> sources, std::span<const double> weights, std::int64_t epoch_size, Start start);

  // Consecutive positions are much the quickest.
  void to_rows(std::int64_t epoch, std::span<std::int64_t> positions) const override;
  void for_coming_runs(std::int64_t epoch, const Advance& positions, const UseRows& use) const override;
  std::int64_t rows_in_runs() const override;

  const Start& start() const { return start_; }
  // The place of each source at a position.
  Start at(std::int64_t epoch, std::int64_t position) const;

 private:
  // The sources come first, and are the leaves.
  struct Node {
    std::size_t left = 0;
    std::size_t right = 0;
    std::uint64_t left_share = 0;  // Out of 2^64.
  };

  std::int64_t draw_at(std::int64_t epoch, std::int64_t position) const;
  void resolve(std::size_t node, bool from_start, std::int64_t first, std::span<std::int64_t> rows,
               std::span<std::int64_t> spare) const;
  void rows_of_source(std::size_t index, std::int64_t draw, std::span<std::int64_t> rows) const;

  std::vector<Source> sources_;
  std::vector<std::int64_t> first_rows_;
  std::vector<Node> nodes_;
  std::size_t root_ = 0;
  std::int64_t epoch_size_;
  Start start_;
};

}  // namespace stoker
