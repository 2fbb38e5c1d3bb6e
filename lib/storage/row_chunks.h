#pragma once

#include <cstdint>
#include <vector>

#include "stoker/column.h"

namespace stoker {

// The end of the longest run of rows from `first`, and short of `limit`, for which `fits(end)` holds.
template <typename Fits>
std::int64_t longest_run(std::int64_t first, std::int64_t limit, const Fits& fits) {
  if (fits(limit)) return limit;
  while (limit - first > 1) {
    const std::int64_t middle = first + (limit - first) / 2;
    (fits(middle) ? first : limit) = middle;
  }
  return first;
}

// Cuts a column into pieces of work of about a megabyte. Returns each one's first row, then the size.
inline std::vector<std::int64_t> row_chunks(const Column& column) {
  constexpr std::uint64_t kMostBytes = 1 << 20;
  std::vector<std::int64_t> starts{0};
  for (std::int64_t first = 0; first < column.size(); starts.push_back(first)) {
    first = longest_run(first + 1, column.size(),
                        [&](std::int64_t end) { return column.offset(end) - column.offset(first) <= kMostBytes; });
  }
  return starts;
}

}  // namespace stoker
