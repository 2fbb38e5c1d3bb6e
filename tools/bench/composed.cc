#include <algorithm>
#include <numeric>

#include "lib/dataset/packing_plan.h"
#include "lib/dataset/table.h"
#include "lib/order/permutation.h"
#include "lib/storage/machine.h"
#include "tools/bench/sections.h"
#include "tools/bench/timing.h"
#include "tools/bench/warm.h"

namespace stoker {
namespace {

// Of values. Counting padding would flatter a ragged dataset.
double bytes_per_second(Loader& loader, const Dataset& data) {
  constexpr double kSeconds = 0.05;
  const auto copied = [&] { return static_cast<double>(loader.costs().rows) * data.table()->mean_row_bytes(); };
  const double before = copied();
  double seconds = 0;
  while (seconds < kSeconds) seconds += seconds_of([&] { consume_pass(loader, kSeconds); });
  return (copied() - before) / seconds;
}

// Of one size, and with the weights 1, 2 and so on.
Mixture mixture_of_slices(const Dataset& data, std::int64_t count) {
  Mixture mixture;
  for (const std::int64_t size = data.size() / count; std::ssize(mixture.sources) < count;) {
    mixture.sources.push_back(data.take(Slice{std::ssize(mixture.sources) * size, size}));
    mixture.weights.push_back(static_cast<double>(mixture.sources.size()));
  }
  return mixture;
}

// A dataset of this many rows that takes no room: a small one, over and over.
Dataset repeated(Dataset data, std::int64_t rows) {
  while (data.size() < rows) data = Dataset::concat(std::vector(1000, data));
  return data.take(Slice{0, rows});
}

double first_steps_per_second(const Dataset& data, const LoaderOptions& options, std::int64_t position) {
  constexpr int kResumes = 50;
  Loader loader(data, options);
  LoaderState state = loader.state_dict();
  state.values["position"] = position;
  return kResumes / seconds_of([&] {
           for (int i = 0; i < kResumes; ++i) {
             loader.load_state_dict(state);
             *loader.begin();
           }
         });
}

}  // namespace

void bench_views(const Workloads& workloads, Report& report) {
  for (const Workload& workload : workloads.among("ABCDE")) {
    const Warm warm(workload.path);
    const Dataset data = Dataset::open(workload.path);
    const LoaderOptions options = workload.options(0);
    Loader plain(data, options);
    consume_pass(plain);
    const auto compare_loader = [&](const std::string& variant, Loader loader, const Dataset& rows) {
      consume_pass(loader, 0.1);
      report.compare(
          {"views", workload.name, variant, usable_cores(), "bytes/s", "plain dataset", 0.8},
          [&] { return bytes_per_second(loader, rows); }, [&] { return bytes_per_second(plain, data); });
    };
    const auto compare = [&](const std::string& variant, const Dataset& view) {
      compare_loader(variant, Loader(view, options), view);
    };
    const std::int64_t third = data.size() / 3;
    const std::vector parts{data.take(Slice{0, third}), data.take(Slice{third, data.size() - third})};
    compare("select", data.select({data.schema()[0].name}));
    compare("take, 90% split", data.split({0.9, 0.1})[0]);
    std::vector<std::int64_t> shuffled(data.size());
    std::ranges::iota(shuffled, 0);
    Permutation(data.size(), 1).apply(shuffled);
    compare("take, in no order", data.take(shuffled));
    compare("concat", Dataset::concat(parts));
    compare_loader("mixture", Loader(Mixture{parts, {1, 2}}, options), data);
    compare_loader("mixture of 24", Loader(mixture_of_slices(data, 24), options), data);
    const std::vector splits{parts[0].split({0.9, 0.1})[0], parts[1].split({0.9, 0.1})[0]};
    compare_loader("mixture of splits", Loader(Mixture{splits, {1, 2}}, options), data);
    LoaderOptions weighted = options;
    weighted.weights.emplace(data.size(), 1.0).front() = 2;
    compare_loader("row weights", Loader(data, weighted), data);
    if (!data.schema().find("tokens")) continue;
    compare("windows of 2048", data.windows("tokens", 2048, 2047));
    compare("packed to 2048", data.packed("tokens", 2048));
  }
}

void bench_planning(const Workloads& workloads, Report& report) {
  constexpr std::int64_t kDocuments = 10'000'000;
  constexpr std::int64_t kRowLength = 2048;
  const std::vector<std::int64_t> lengths = document_lengths(kDocuments, 400, 1.1);
  std::size_t rows = 0;
  report.compare(
      {"planning", "", "packing", 1, "docs/s", "std::sort", 0.5},
      [&] { return kDocuments / seconds_of([&] { rows = plan_packing(lengths, kRowLength).ends.size(); }); },
      [&] {
        return kDocuments / seconds_of([sorted = std::make_shared<std::vector<std::int64_t>>(lengths)] {
                 std::ranges::sort(*sorted);
               });
      },
      3);
  report.record({"planning", "", "packing", 0, "tokens", "slots", 0.99},
                static_cast<double>(std::reduce(lengths.begin(), lengths.end())),
                static_cast<double>(rows * kRowLength));

  constexpr std::int64_t kPositions = 1'000'000'000'000;
  const Warm warm(workloads.table(100'000, 5));
  const Dataset huge = repeated(Dataset::open(workloads.table(100'000, 5)), kPositions);
  for (const Shuffle shuffle : {Shuffle::global, Shuffle::block}) {
    const std::string name = shuffle == Shuffle::global ? "global" : "block";
    const LoaderOptions options{.batch_size = 256, .shuffle = shuffle, .threads = 1};
    first_steps_per_second(huge, options, 0);
    const auto at_start = [&] { return first_steps_per_second(huge, options, 0); };
    report.compare(
        {"planning", "", name + ", end of 10^12", 1, "loads/s", "at its start"},
        [&] { return first_steps_per_second(huge, options, kPositions - 100'000'000); }, at_start);
    LoaderOptions ranked = options;
    ranked.world_size = 4096;
    report.compare(
        {"planning", "", name + ", one rank of 4,096", 1, "loads/s", "the only rank"},
        [&] {
          ranked.rank = (ranked.rank + 1237) % 4096;
          return first_steps_per_second(huge, ranked, 0);
        },
        at_start);
  }
}

}  // namespace stoker
