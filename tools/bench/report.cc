#include "tools/bench/report.h"

#include <fmt/core.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "lib/storage/machine.h"

namespace stoker {
namespace {

constexpr auto kColumns = "{:<11}{:<3}{:<27}{:>7} {:>10} {:<8}{:>10} {:<18}{:>7} {:<16}{}";

std::string processor() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with("model name")) return line.substr(line.find(':') + 2);
  }
  return "unknown processor";
}

std::string scaled(double value) {
  if (value >= 1e9) return fmt::format("{:.2f} G", value / 1e9);
  if (value >= 1e6) return fmt::format("{:.2f} M", value / 1e6);
  return value >= 1e3 ? fmt::format("{:.2f} k", value / 1e3) : fmt::format("{:.2f}", value);
}

}  // namespace

Report::Report(int runs, bool json) : runs_(runs), json_(json) {
  note(fmt::format("{}, {} cores. Medians of up to {} interleaved runs.", processor(), usable_cores(), runs));
  note(fmt::format(kColumns, "section", "", "variant", "threads", "Stoker", "", "reference", "", "ratio", "(range)",
                   "target"));
}

void Report::compare(const Case& what, const Contender& ours, const Contender& reference, int runs) {
  std::vector<double> our_runs;
  std::vector<double> their_runs;
  std::vector<double> ratios;
  for (int run = 0; run < std::min(runs, runs_); ++run) {
    their_runs.push_back(reference());
    our_runs.push_back(ours());
    ratios.push_back(our_runs.back() / their_runs.back());
  }
  const Line& line =
      lines_.emplace_back(Line{what, Spread(our_runs).median, Spread(their_runs).median, Spread(ratios)});
  const std::string verdict =
      what.target ? fmt::format("{:.2f} {}", *what.target, line.ratio.median >= *what.target ? "met" : "MISSED") : "";
  note(fmt::format(
      kColumns, what.section, what.workload, what.variant, what.threads > 0 ? std::to_string(what.threads) : "",
      scaled(line.ours), what.unit, scaled(line.reference), what.against, fmt::format("{:.3f}", line.ratio.median),
      ratios.size() > 1 ? fmt::format("({:.2f}-{:.2f})", line.ratio.lowest, line.ratio.highest) : "", verdict));
}

void Report::record(const Case& what, double ours, double reference) {
  compare(what, [ours] { return ours; }, [reference] { return reference; }, 1);
}

void Report::note(const std::string& text) const {
  fmt::print(json_ ? stderr : stdout, "{}\n", text);
  std::fflush(stdout);
}

void Report::finish() const {
  if (!json_) return;
  nlohmann::json results = nlohmann::json::array();
  for (const auto& [what, ours, reference, ratio] : lines_) {
    results.push_back({{"section", what.section},
                       {"workload", what.workload},
                       {"variant", what.variant},
                       {"threads", what.threads},
                       {"unit", what.unit},
                       {"stoker", ours},
                       {"against", what.against},
                       {"reference", reference},
                       {"ratio", ratio.median},
                       {"lowest_ratio", ratio.lowest},
                       {"highest_ratio", ratio.highest}});
    if (what.target) results.back()["target"] = *what.target;
  }
  fmt::print("{}\n",
             nlohmann::json{{"processor", processor()}, {"cores", usable_cores()}, {"results", results}}.dump(1));
}

}  // namespace stoker
