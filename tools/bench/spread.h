#pragma once

#include <algorithm>
#include <vector>

namespace stoker {

// Of a few runs.
struct Spread {
  explicit Spread(std::vector<double> runs) {
    std::ranges::sort(runs);
    lowest = runs.front();
    median = runs[runs.size() / 2];
    highest = runs.back();
  }

  double lowest;
  double median;
  double highest;
};

}  // namespace stoker
