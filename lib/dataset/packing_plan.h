#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "lib/dataset/pieces.h"

namespace stoker {

// Which excerpts of which documents make up each packed row: row i has those from ends[i - 1] to ends[i].
struct PackingPlan {
  std::vector<Excerpt> excerpts;
  std::vector<std::size_t> ends;
};

// A document longer than a row fills whole rows, and its remainder is packed like any other. Each row takes
// the longest that is left, then again and again the longest that fits. An empty document takes no place.
PackingPlan plan_packing(std::span<const std::int64_t> lengths, std::int64_t row_length);

}  // namespace stoker
