#include "tools/bench/measure.h"

#include <algorithm>
#include <vector>

#include "stoker/interrupt.h"
#include "stoker/maintenance.h"
#include "tools/bench/bare_loop.h"
#include "tools/bench/spread.h"
#include "tools/bench/timing.h"

namespace stoker {
namespace {

constexpr double kLongestEpoch = 10;
constexpr double kShortestRun = 0.1;
constexpr double kEnoughSeconds = 3;
constexpr std::size_t kMostRuns = 7;

}  // namespace

Measurement measure(const std::filesystem::path& dataset, LoaderOptions options, bool cold) {
  const DatasetInfo info = inspect(dataset);
  std::uint64_t value_bytes = 0;
  for (const FieldInfo& field : info.fields) value_bytes += field.bytes;
  options = with_padding(std::move(options), Dataset::open(dataset).schema());
  options.world_size = options.world_size.value_or(1);

  Measurement result;
  std::optional<Loader> loader;
  double spent = 0;
  const auto run = [&](double least_seconds) {
    if (cold) {
      loader.reset();  // Mapped pages cannot be dropped.
      evict(dataset);
    }
    double seconds = 0;
    double rows = 0;
    do {
      seconds += seconds_of([&] {
        if (!loader) loader.emplace(Dataset::open(dataset), options);
        rows += static_cast<double>(consume_pass(*loader, kLongestEpoch));
      });
      ++result.epochs;
      poll_interrupt();
    } while (seconds < least_seconds && rows > 0);
    result.costs = loader->costs();
    spent += seconds;
    return rows / seconds;
  };
  result.first_rows_per_second = run(0);

  std::optional<BareLoop> bare;
  if (!cold && value_bytes > 0) bare.emplace(dataset, options.batch_size);
  std::vector<double> rates;
  std::vector<double> limits;
  do {
    rates.push_back(run(cold ? 0 : kShortestRun));
    if (bare) limits.push_back(bare->rows_per_second(result.costs.threads));
    if (cold && info.rows > 0) {
      limits.push_back(direct_read_rate(dataset) * static_cast<double>(info.rows) /
                       static_cast<double>(info.stored_bytes));
    }
  } while (rates.size() < kMostRuns && spent < kEnoughSeconds);

  result.rows_per_second = Spread(rates).median;
  result.bytes_per_second = result.rows_per_second * static_cast<double>(value_bytes) /
                            static_cast<double>(std::max<std::int64_t>(info.rows, 1));
  if (!limits.empty()) result.limit_rows_per_second = Spread(limits).median;
  return result;
}

}  // namespace stoker
