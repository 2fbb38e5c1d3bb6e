#include <fstream>
#include <thread>
#include <vector>

#include "lib/storage/machine.h"
#include "lib/tensor/message.h"
#include "stoker/maintenance.h"
#include "tools/bench/bare_loop.h"
#include "tools/bench/sections.h"
#include "tools/bench/timing.h"

namespace stoker {
namespace {

constexpr int kRuns = 5;
constexpr double kMostOversizedMemory = std::uint64_t{4} << 30;

// A number from a file of "name: number" lines.
double counter(const char* file, std::string_view name) {
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(name)) return std::stod(line.substr(name.size() + 1));
  }
  fail(ErrorCode::not_found, file, " has no ", name);
}

// A virtual machine's disk may be served by the same cores, and then any loader's work slows it down.
double direct_read_rate_with_busy_cores(const std::filesystem::path& dataset) {
  std::vector<std::jthread> spinning(usable_cores());
  for (std::jthread& thread : spinning) {
    thread = std::jthread([](const std::stop_token& stop) {
      while (!stop.stop_requested()) std::this_thread::yield();
    });
  }
  return direct_read_rate(dataset);
}

// Calls `run` with the case and the options for each order.
template <typename Run>
void for_each_order(const std::string& section, const Workload& workload, const Run& run) {
  for (const auto& [name, shuffle] :
       {std::pair{"sequential", Shuffle::none}, {"block", Shuffle::block}, {"global", Shuffle::global}}) {
    LoaderOptions options = workload.options(0);
    options.shuffle = shuffle;
    const bool reads_long_runs = shuffle != Shuffle::global || workload.name == "C";
    run(Case{section, workload.name, name, usable_cores(), "bytes/s", "direct read",
             reads_long_runs ? std::optional(0.85) : std::nullopt},
        options);
  }
}

}  // namespace

void bench_cold(const Workloads& workloads, Report& report) {
  for (const Workload& workload : workloads.among("BCDE")) {
    const auto bytes = static_cast<double>(inspect(workload.path).stored_bytes);
    for_each_order("cold", workload, [&](const Case& what, const LoaderOptions& options) {
      const auto rate = [&] {
        evict(workload.path);
        Loader loader(Dataset::open(workload.path), options);
        return bytes / seconds_of([&] { consume_pass(loader); });
      };
      report.compare(what, rate, [&] { return direct_read_rate(workload.path); }, kRuns);
    });
    report.compare(
        {"cold", workload.name, "direct read, cores busy", usable_cores(), "bytes/s", "direct read"},
        [&] { return direct_read_rate_with_busy_cores(workload.path); },
        [&] { return direct_read_rate(workload.path); }, kRuns);
  }
}

void bench_oversized(const Workloads& workloads, Report& report) {
  if (usable_memory() > kMostOversizedMemory)
    fail(ErrorCode::invalid_argument,
         "run this section in a cgroup that allows 3 GiB of memory; see docs/performance.md");
  for (const Workload& original : workloads.among("BC")) {
    const Workload workload = original.repeated_to(2 * usable_memory());
    const auto bytes = static_cast<double>(inspect(workload.path).stored_bytes);
    for_each_order("oversized", workload, [&](const Case& order, const LoaderOptions& options) {
      if (!order.target) return;
      evict(workload.path);
      Loader loader(Dataset::open(workload.path), options);
      for (const int epoch : {1, 2}) {
        Case what = order;
        what.variant += message(", epoch ", epoch);
        const double limit = direct_read_rate(workload.path);
        const double read_before = counter("/proc/self/io", "read_bytes");
        report.record(what, bytes / seconds_of([&] { consume_pass(loader); }), limit);
        what = {what.section, what.workload, what.variant, what.threads, "bytes", "read from disk", 1 / 1.2};
        report.record(what, bytes, counter("/proc/self/io", "read_bytes") - read_before);
        report.note(message("              heap ", counter("/proc/self/status", "RssAnon"), " kB, page tables ",
                            counter("/proc/self/status", "VmPTE"), " kB"));
      }
    });
  }
}

}  // namespace stoker
