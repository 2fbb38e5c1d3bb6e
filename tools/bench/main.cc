#include <CLI/CLI.hpp>
#include <iostream>
#include <map>

#include "tools/bench/sections.h"

int main(int argc, char** argv) try {
  const std::map<std::string, void (*)(const stoker::Workloads&, stoker::Report&)> all_sections{
      {"warm", stoker::bench_warm},
      {"small-pages", stoker::bench_small_pages},
      {"opening", stoker::bench_opening},
      {"compressed", stoker::bench_compressed},
      {"waiting", stoker::bench_waiting},
      {"cold", stoker::bench_cold},
      {"oversized", stoker::bench_oversized},
      {"pack", [](const stoker::Workloads& workloads, stoker::Report&) { workloads.among("ABCDE"); }},
      {"views", stoker::bench_views},
      {"planning", stoker::bench_planning}};
  std::vector<std::string> sections{"warm",    "small-pages", "opening",  "compressed",
                                    "waiting", "views",       "planning", "cold"};
  std::vector<std::string> chosen{"A", "B", "C", "D", "E"};
  std::string folder;
  int runs = 9;
  bool json = false;

  CLI::App app("Times Stoker's loader beside the limits of this machine. docs/performance.md has the method.");
  app.add_option("--data", folder, "Where the workloads are packed and kept; they take 5 GB")->required();
  app.add_option("--sections", sections, "What to measure")
      ->delimiter(',')
      ->check(CLI::IsMember(all_sections))
      ->capture_default_str();
  app.add_option("--workloads", chosen, "On which workloads")
      ->delimiter(',')
      ->check(CLI::IsMember(std::vector(chosen)));
  app.add_option("--runs", runs, "How often each contender runs")->check(CLI::PositiveNumber)->capture_default_str();
  app.add_flag("--json", json, "Print the results as JSON");
  app.get_option("--data")->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  CLI11_PARSE(app, argc, argv);

  const stoker::Workloads workloads(folder, chosen);
  stoker::Report report(runs, json);
  for (const std::string& section : sections) all_sections.at(section)(workloads, report);
  report.finish();
} catch (const std::exception& error) {
  std::cerr << "bench: " << error.what() << '\n';
  return 1;
}
