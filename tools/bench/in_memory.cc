#include <zstd.h>

#include <array>

#include "lib/storage/machine.h"
#include "stoker/maintenance.h"
#include "tools/bench/bare_loop.h"
#include "tools/bench/sections.h"
#include "tools/bench/timing.h"
#include "tools/bench/warm.h"

namespace stoker {
namespace {

std::vector<int> thread_counts() {
  std::vector<int> counts;
  for (int threads = 1; threads < usable_cores(); threads *= 2) counts.push_back(threads);
  counts.push_back(usable_cores());
  return counts;
}

// From opening the dataset on, so that it maps and checks every page.
double first_epoch_rate(const Workload& workload, int threads) {
  std::optional<Loader> loader;
  std::int64_t rows = 0;
  const double seconds =
      seconds_of([&] { rows = consume_pass(loader.emplace(Dataset::open(workload.path), workload.options(threads))); });
  return static_cast<double>(rows) / seconds;
}

double rate_for(Loader& loader, double seconds) {
  std::int64_t rows = 0;
  const double taken = seconds_of([&] { rows = consume_pass(loader, seconds); });
  return static_cast<double>(rows) / taken;
}

double bytes_with_plain_zstd(const Dataset& data) {
  std::vector<char> out;
  double total = 0;
  for (const TensorExample& example : data.field("tokens")) {
    const auto bytes = example.data.bytes();
    out.resize(ZSTD_compressBound(bytes.size()));
    total +=
        static_cast<double>(ZSTD_compress(out.data(), out.size(), bytes.data(), bytes.size(), Compression().level));
  }
  return total;
}

void bench_stacked(const Workload& workload, Pages pages, int threads, BareLoop& bare, Report& report) {
  const bool headline = workload.name <= "C";
  const std::string suffix = pages == Pages::small ? ", 4 KiB pages" : "";
  const auto limit = [&] { return bare.rows_per_second(threads); };
  Loader loader(Dataset::open(workload.path), workload.options(threads));
  consume_pass(loader);
  const auto stacked = [&] { return rows_per_second(loader, bare.rows()); };
  Case steady{"warm", workload.name, "steady" + suffix, threads, "rows/s", "gather limit"};
  if (workload.name != "D") steady.target = headline ? 0.85 : 0.6;
  report.compare(steady, stacked, limit);
  Case first{"warm", workload.name, "first epoch" + suffix, threads, "rows/s", "gather limit"};
  if (headline) first.target = 0.5;
  report.compare(first, [&] { return first_epoch_rate(workload, threads); }, limit);

  if (pages == Pages::small) return;
  LoaderOptions options = workload.options(threads);
  options.shuffle = Shuffle::block;
  Loader blocks(Dataset::open(workload.path), options);
  consume_pass(blocks);
  report.compare(
      {"warm", workload.name, "block shuffle", threads, "rows/s", "gather limit"},
      [&] { return rows_per_second(blocks, bare.rows()); }, limit);

  if (workload.name != "C") return;
  options = workload.options(threads);
  options.collate = Collate::views;
  Loader views(Dataset::open(workload.path), options);
  consume_pass(views);
  report.compare(
      {"warm", "C", "views", threads, "rows/s", "stacked", 20},
      [&] { return rows_per_second(views, 20 * bare.rows()); }, stacked);
}

void bench_stacked(const Workloads& workloads, Pages pages, Report& report) {
  for (const Workload& workload : workloads.among("ABCDE")) {
    const Warm warm(workload.path, pages);
    BareLoop bare(workload.path, workload.batch_size);
    for (const int threads : thread_counts()) bench_stacked(workload, pages, threads, bare, report);
  }
}

}  // namespace

void bench_warm(const Workloads& workloads, Report& report) { bench_stacked(workloads, Pages::huge, report); }

void bench_small_pages(const Workloads& workloads, Report& report) { bench_stacked(workloads, Pages::small, report); }

void bench_opening(const Workloads& workloads, Report& report) {
  constexpr int kOpenings = 20;
  const std::filesystem::path small = workloads.table(100'000, 5);
  const std::filesystem::path large = workloads.table(10'000'000, 5);
  const std::array warm{Warm(small), Warm(large)};
  for (const std::int64_t batch_size : {1, 64, 256, 1024}) {
    const auto openings_per_second = [batch_size](const std::filesystem::path& path) {
      double seconds = 0;
      for (int i = 0; i < kOpenings; ++i) {
        std::optional<Loader> loader;
        std::optional<Loader::Iterator> pass;
        const LoaderOptions options{.batch_size = batch_size, .shuffle = Shuffle::global, .collate = Collate::stack};
        seconds += seconds_of([&] { *pass.emplace(loader.emplace(Dataset::open(path), options).begin()); });
      }
      return kOpenings / seconds;
    };
    report.compare(
        {"opening", "", "10 M rows, batch of " + std::to_string(batch_size), usable_cores(), "opens/s", "100,000 rows",
         0.5},
        [&] { return openings_per_second(large); }, [&] { return openings_per_second(small); });
  }
}

void bench_compressed(const Workloads& workloads, Report& report) {
  for (const std::string name : {"A", "B", "D"}) {
    if (!workloads.has_real_content(name)) {
      report.note("compressed " + name + "  skipped: there is no real content for it; see docs/performance.md");
      continue;
    }
    for (const Workload& workload : workloads.among(name, Codec::zstd)) {
      const DatasetInfo info = inspect(workload.path);
      const auto stored = static_cast<double>(info.stored_bytes);
      report.record({"compressed", name, "values, " + info.fields[0].encodings[0], 0, "bytes", "on disk",
                     name == "A" ? std::optional(1.65) : std::nullopt},
                    static_cast<double>(info.fields[0].bytes), stored);
      if (name == "D") {
        const double plain = bytes_with_plain_zstd(Dataset::open(workload.path));
        report.record({"compressed", name, "saved", 0, "bytes", "zstd on each row", 0.2}, plain - stored, plain);
      }
      const Warm warm(workload.path);
      BareLoop bare(workload.path, workload.batch_size);
      const Dataset data = Dataset::open(workload.path);
      Loader one(data, workload.options(1));
      for (const int threads : thread_counts()) {
        Loader loader(data, workload.options(threads));
        consume_pass(loader);
        const auto rate = [&] { return rate_for(loader, 0.15); };
        report.compare({"compressed", name, "steady", threads, "rows/s", "bare zstd loop", 0.85}, rate,
                       [&] { return bare.rows_per_second(threads); });
        if (threads == 2)
          report.compare({"compressed", name, "steady", 2, "rows/s", "one thread", 1.7}, rate,
                         [&] { return rate_for(one, 0.15); });
      }
    }
  }
}

void bench_waiting(const Workloads& workloads, Report& report) {
  constexpr std::int64_t kSteps = 400;
  for (const Workload& workload : workloads.among("ABCDE")) {
    const Warm warm(workload.path);
    const Dataset data = Dataset::open(workload.path);
    Loader alone(data, workload.options(1));
    consume_pass(alone);
    const std::chrono::duration<double> compute(
        std::max(1e-3, 2 * static_cast<double>(workload.batch_size) / rate_for(alone, 0.1)));
    Loader loader(data, workload.options(0));
    const auto busy_share = [&] {
      const LoaderCosts before = loader.costs();
      std::int64_t steps = 0;
      for ([[maybe_unused]] const Batch& batch : loader) {
        for (const auto end = std::chrono::steady_clock::now() + compute; std::chrono::steady_clock::now() < end;) {
        }
        if (++steps == kSteps) break;
      }
      const double busy = loader.costs().consumer_seconds - before.consumer_seconds;
      return busy / (busy + loader.costs().wait_seconds - before.wait_seconds);
    };
    report.compare(
        {"waiting", workload.name, "slow consumer", usable_cores(), "busy", "never waiting", 0.99}, busy_share,
        [] { return 1.0; }, 3);
  }
}

}  // namespace stoker
