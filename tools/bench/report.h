#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tools/bench/spread.h"

namespace stoker {

// What one line of the report compares.
struct Case {
  std::string section;
  std::string workload;
  std::string variant;
  int threads = 0;
  std::string unit;
  std::string against;
  std::optional<double> target{};  // The least that the ratio should be.
};

// Runs contenders in turn, prints a line for each case as it is done, and keeps them for JSON.
class Report {
 public:
  using Contender = std::function<double()>;

  // The table goes to the standard error if the standard output is for JSON.
  Report(int runs, bool json);

  // Higher is better for both.
  void compare(const Case& what, const Contender& ours, const Contender& reference) {
    compare(what, ours, reference, runs_);
  }
  void compare(const Case& what, const Contender& ours, const Contender& reference, int runs);
  // For what is counted, not timed.
  void record(const Case& what, double ours, double reference);
  void note(const std::string& text) const;
  void finish() const;

 private:
  struct Line {
    Case what;
    double ours;
    double reference;
    Spread ratio;
  };

  int runs_;
  bool json_;
  std::vector<Line> lines_;
};

}  // namespace stoker
