#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "lib/order/sequence.h"

namespace stoker {

// One epoch's rows, regrouped into batches under a token budget. It does not depend on the ranks.
//
// The sequence is cut into pools of about a hundred batches. Each pool is sorted by length and cut
// greedily, and if `shuffled`, its batches then come in a random order.
struct TokenPlan {
  // `lengths` has each row's padded length, from 1 to `tokens`.
  TokenPlan(const Sequence& sequence, std::int64_t epoch, std::int64_t epoch_size,
            std::span<const std::int64_t> lengths, std::int64_t tokens, bool shuffled, std::uint64_t seed);

  // The numbers of batches that a sequence's epochs are all but sure to stay within.
  struct Spread {
    std::int64_t least;
    std::int64_t most;
  };
  // `plan_of` gives an epoch's plan, and `same_rows` says whether all have the same rows.
  static Spread spread_of(const std::function<std::shared_ptr<const TokenPlan>(std::int64_t)>& plan_of, bool same_rows);
  // Halves the batches that have most rows until there are `spread.most`, so that all epochs take as many steps:
  // trainers and learning-rate schedules ask for that number once. It stops where the ranks could not have equal
  // shares. Below the spread the rows are of another kind, which halving would cut into crumbs, so those stay.
  void even_out(const Spread& spread, std::int64_t world_size);

  std::vector<std::int64_t> rows;
  std::vector<std::int64_t> batch_ends;
  std::int64_t pools = 0;
};

}  // namespace stoker
