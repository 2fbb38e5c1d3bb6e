#include <ATen/Parallel.h>
#include <torch/data/dataloader.h>
#include <torch/data/datasets/base.h>
#include <torch/data/datasets/map.h>
#include <torch/data/transforms/stack.h>

#include <CLI/CLI.hpp>
#include <iostream>
#include <set>

#include "lib/storage/machine.h"
#include "lib/tensor/message.h"
#include "stoker/torch.h"
#include "tools/bench/bare_loop.h"
#include "tools/bench/report.h"
#include "tools/bench/timing.h"
#include "tools/bench/workloads.h"

namespace stoker {
namespace {

using Example = torch::data::Example<>;

// As libtorch's own MNIST class does it: all in memory, one example at a time, for the Stack transform.
class RowDataset : public torch::data::datasets::Dataset<RowDataset> {
 public:
  explicit RowDataset(Example all) : all_(std::move(all)) {}

  Example get(std::size_t row) override { return {all_.data[row], all_.target[row]}; }
  torch::optional<std::size_t> size() const override { return all_.data.size(0); }

 private:
  Example all_;
};

// A gather written by hand, which leaves to the DataLoader only the shuffle and the threads.
class GatherDataset : public torch::data::datasets::BatchDataset<GatherDataset, Example> {
 public:
  explicit GatherDataset(Example all) : all_(std::move(all)) {}

  Example get_batch(torch::ArrayRef<std::size_t> rows) override {
    const torch::Tensor index =
        torch::from_blob(const_cast<std::size_t*>(rows.data()), {std::ssize(rows)}, torch::kInt64);
    return {all_.data.index_select(0, index), all_.target.index_select(0, index)};
  }
  torch::optional<std::size_t> size() const override { return all_.data.size(0); }

 private:
  Example all_;
};

Example example_of(const Batch& batch) { return {to_torch(batch.tensor("image")), to_torch(batch.tensor("label"))}; }

void read_from(const Example& batch) {
  for (const torch::Tensor* tensor : {&batch.data, &batch.target}) {
    [[maybe_unused]] const volatile auto last = tensor->data_ptr<std::uint8_t>()[tensor->numel() - 1];
  }
}

// Calls its argument with each batch of one shuffled epoch.
using Epoch = std::function<void(const std::function<void(const Example&)>&)>;

double rate_of(const Epoch& epoch) {
  std::int64_t rows = 0;
  double seconds = 0;
  while (seconds < 0.2) {
    seconds += seconds_of([&] {
      epoch([&](const Example& batch) {
        read_from(batch);
        rows += batch.data.size(0);
      });
    });
  }
  return static_cast<double>(rows) / seconds;
}

// Whether each label comes with the pixels that it has in the dataset, all told.
void check(const Epoch& epoch, const Example& all) {
  const auto add = [](torch::Tensor& sums, const Example& rows) {
    sums.index_add_(0, rows.target.to(torch::kInt64), rows.data.sum({1, 2}));
  };
  torch::Tensor expected = torch::zeros({256}, torch::kInt64);
  torch::Tensor seen = expected.clone();
  add(expected, all);
  epoch([&](const Example& batch) { add(seen, batch); });
  if (!seen.equal(expected)) throw std::runtime_error("an epoch does not hold the dataset's rows");
}

struct Setting {
  std::string name;
  Epoch epoch;
};

// Tries the DataLoader's options, and the threads within each operation.
template <typename TorchDataset>
Setting fastest_setting(const TorchDataset& dataset, std::int64_t batch_size) {
  const int cores = usable_cores();
  Setting best;
  double best_rate = 0;
  const auto consider = [&](int workers, int jobs, int threads) {
    auto options = torch::data::DataLoaderOptions(batch_size).workers(workers).max_jobs(jobs).enforce_ordering(false);
    const std::shared_ptr loader = torch::data::make_data_loader(dataset, options);
    const Epoch epoch = [loader, threads](const auto& use) {
      at::set_num_threads(threads);
      for (const Example& batch : *loader) use(batch);
    };
    const double rate = Spread({rate_of(epoch), rate_of(epoch), rate_of(epoch)}).median;
    if (rate <= best_rate) return;
    best_rate = rate;
    best = {message("workers ", workers, ", max_jobs ", jobs, ", threads in an operation ", threads), epoch};
  };
  consider(0, 0, cores);
  consider(0, 0, 1);
  for (const int workers : std::set{1, cores, 2 * cores}) {
    for (const int jobs_each : {2, 8, 32}) consider(workers, workers * jobs_each, 1);
  }
  return best;
}

void compare(const Workload& workload, Report& report) {
  const Dataset data = Dataset::open(workload.path);
  const Example all = example_of(*Loader(data, {.batch_size = data.size(), .collate = Collate::stack}).begin());
  Loader loader(data, workload.options(0));
  const Epoch ours = [&](const auto& use) {
    for (const Batch& batch : loader) use(example_of(batch));
  };
  check(ours, all);

  const auto against = [&](const std::string& variant, const auto& dataset, std::optional<double> target) {
    const Setting theirs = fastest_setting(dataset, workload.batch_size);
    check(theirs.epoch, all);
    report.compare(
        {"libtorch", workload.name, variant, usable_cores(), "rows/s", "DataLoader", target},
        [&] { return rate_of(ours); }, [&] { return rate_of(theirs.epoch); });
    report.note("  its best setting: " + theirs.name);
  };
  against("get() and Stack", RowDataset(all).map(torch::data::transforms::Stack<>()), 5);
  against("index_select by hand", GatherDataset(all), std::nullopt);
  BareLoop bare(workload.path, workload.batch_size);
  report.compare(
      {"libtorch", workload.name, "as torch tensors", usable_cores(), "rows/s", "gather limit"},
      [&] { return rate_of(ours); }, [&] { return bare.rows_per_second(usable_cores()); });
}

}  // namespace
}  // namespace stoker

int main(int argc, char** argv) try {
  std::string folder;
  int runs = 9;
  bool json = false;
  CLI::App app("Times Stoker's loader beside libtorch's DataLoader. Both deliver torch tensors of workload A.");
  app.add_option("--data", folder, "Where the workloads are packed and kept")->required()->take_last();
  app.add_option("--runs", runs, "How often each contender runs")->check(CLI::PositiveNumber)->capture_default_str();
  app.add_flag("--json", json, "Print the results as JSON");
  CLI11_PARSE(app, argc, argv);

  stoker::Report report(runs, json);
  stoker::compare(stoker::Workloads(folder, {"A"}).among("A").front(), report);
  report.finish();
} catch (const std::exception& error) {
  std::cerr << "bench: " << error.what() << '\n';
  return 1;
}
