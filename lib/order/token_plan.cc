#include "lib/order/token_plan.h"

#include <algorithm>
#include <numeric>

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
  for (std::int64_t done = 0; done < epoch_size;) {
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

}  // namespace stoker
