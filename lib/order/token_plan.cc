#include "lib/order/token_plan.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>

#include "lib/order/permutation.h"
#include "lib/order/random.h"

namespace stoker {

TokenPlan::TokenPlan(const Sequence& sequence, std::int64_t epoch, std::int64_t epoch_size,
                     std::span<const std::int64_t> lengths, std::int64_t tokens, bool shuffled, std::uint64_t seed)
    : rows(epoch_size) {
  constexpr std::int64_t kBatchesPerPool = 100;
  std::ranges::iota(rows, 0);
  sequence.to_rows(epoch, rows);

  std::vector<std::pair<std::int64_t, std::int64_t>> pool;  // Lengths and rows.
  std::vector<std::size_t> cuts;
  for (std::int64_t done = 0; done < epoch_size; ++pools) {
    pool.clear();
    for (std::int64_t sum = 0; sum / kBatchesPerPool < tokens && done + std::ssize(pool) < epoch_size;) {
      const std::int64_t row = rows[done + std::ssize(pool)];
      pool.emplace_back(lengths[row], row);
      sum += lengths[row];
    }
    std::ranges::stable_sort(pool, std::greater(), [](const auto& entry) { return entry.first; });
    for (cuts = {0}; cuts.back() < pool.size();) {
      cuts.push_back(std::min<std::size_t>(cuts.back() + tokens / pool[cuts.back()].first, pool.size()));
    }
    const std::int64_t batches = std::ssize(cuts) - 1;
    const Permutation order(batches, derive(key_for(seed, Purpose::batches, epoch), done));
    for (std::int64_t i = 0; i < batches; ++i) {
      const std::int64_t batch = shuffled ? order(i) : i;
      for (std::size_t entry = cuts[batch]; entry < cuts[batch + 1]; ++entry) rows[done++] = pool[entry].second;
      batch_ends.push_back(done);
    }
  }
}

TokenPlan::Spread TokenPlan::spread(bool same_rows) const {
  constexpr double kVarianceOfPool = 0.125;  // Each one's last batch is filled by chance.
  constexpr double kDeviations = 6;          // Over four of the difference between two epochs.
  const std::int64_t batches = std::ssize(batch_ends);
  double variance = kVarianceOfPool * static_cast<double>(std::max<std::int64_t>(pools - 1, 0));
  if (!same_rows && batches > 0) {
    // A row that is drawn adds its share of a batch.
    const double mean_share = static_cast<double>(batches) / static_cast<double>(rows.size());
    for (std::int64_t start = 0; const std::int64_t end : batch_ends) {
      const auto size = static_cast<double>(end - std::exchange(start, end));
      const double excess = 1 / size - mean_share;
      variance += size * excess * excess;
    }
  }
  const auto margin = static_cast<std::int64_t>(std::ceil(kDeviations * std::sqrt(variance)));
  return {batches - margin, std::min(batches + margin, std::ssize(rows))};
}

void TokenPlan::even_out(const Spread& spread) {
  if (std::ssize(batch_ends) < spread.least) return;
  std::priority_queue<std::pair<std::int64_t, std::int64_t>> by_size;  // Sizes and ends.
  for (std::int64_t start = 0; const std::int64_t end : batch_ends)
    by_size.emplace(end - std::exchange(start, end), end);
  while (std::ssize(batch_ends) < spread.most) {
    const auto [size, end] = by_size.top();
    by_size.pop();
    by_size.emplace(size / 2, end);
    by_size.emplace(size - size / 2, batch_ends.emplace_back(end - size / 2));
  }
  std::ranges::sort(batch_ends);
}

}  // namespace stoker
