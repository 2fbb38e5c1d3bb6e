#include "lib/order/token_plan.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>
#include <utility>
#include <valarray>

#include "lib/order/permutation.h"
#include "lib/order/random.h"

namespace stoker {
namespace {

// Of the number of batches, were the rows drawn anew. Each adds its share of a batch.
double variance_from_draws(const TokenPlan& plan) {
  const double mean_share = static_cast<double>(plan.batch_ends.size()) / static_cast<double>(plan.rows.size());
  double variance = 0;
  for (std::int64_t start = 0; const std::int64_t end : plan.batch_ends) {
    const auto size = static_cast<double>(end - std::exchange(start, end));
    variance += size * (1 / size - mean_share) * (1 / size - mean_share);
  }
  return variance;
}

}  // namespace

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

TokenPlan::Spread TokenPlan::spread_of(const std::function<std::shared_ptr<const TokenPlan>(std::int64_t)>& plan_of,
                                       bool same_rows) {
  constexpr double kVarianceOfPool = 0.125;  // Each one's last batch is filled by chance.
  constexpr double kDeviations = 5;
  // A short epoch may miss the rare long rows, so there it tries many. A long one speaks for the others.
  constexpr std::int64_t kLongestShortEpoch = 1 << 14;
  constexpr std::int64_t kTrials = 32;
  const std::shared_ptr<const TokenPlan> first = plan_of(0);
  auto mean = static_cast<double>(first->batch_ends.size());
  double variance =
      kVarianceOfPool * static_cast<double>(std::max<std::int64_t>(first->pools - (same_rows ? 1 : 0), 0));
  if (std::ssize(first->rows) <= kLongestShortEpoch) {
    std::valarray<double> batches(mean, kTrials);
    for (std::int64_t epoch = 1; epoch < kTrials; ++epoch)
      batches[epoch] = static_cast<double>(plan_of(epoch)->batch_ends.size());
    mean = batches.sum() / kTrials;
    variance += ((batches - mean) * (batches - mean)).sum() / (kTrials - 1);
  } else if (!same_rows) {
    variance += variance_from_draws(*first);
  }
  const double margin = kDeviations * std::sqrt(variance);
  return {static_cast<std::int64_t>(mean - margin), static_cast<std::int64_t>(std::ceil(mean + margin))};
}

void TokenPlan::even_out(const Spread& spread, std::int64_t world_size) {
  if (std::ssize(batch_ends) < spread.least) return;
  std::priority_queue<std::pair<std::int64_t, std::int64_t>> by_size;  // Sizes and ends.
  for (std::int64_t start = 0; const std::int64_t end : batch_ends)
    by_size.emplace(end - std::exchange(start, end), end);
  while (std::ssize(batch_ends) < std::min(spread.most, std::ssize(rows) / world_size * world_size)) {
    const auto [size, end] = by_size.top();
    by_size.pop();
    by_size.emplace(size / 2, end);
    by_size.emplace(size - size / 2, batch_ends.emplace_back(end - size / 2));
  }
  std::ranges::sort(batch_ends);
}

}  // namespace stoker
