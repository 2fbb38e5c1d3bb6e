#pragma once

#include <cstdint>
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

  std::vector<std::int64_t> rows;
  std::vector<std::int64_t> batch_ends;
};

}  // namespace stoker
