#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

namespace indicators {
class ProgressBar;
}

namespace stoker::tool {

// Times a job. Where standard error is a terminal, it draws a bar there with the rate and the time left.
class Meter {
 public:
  explicit Meter(const std::string& verb);
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;
  ~Meter();

  void update(double fraction, std::uint64_t bytes);
  // Erases the bar, so that something else can be printed.
  void clear();
  // Erases the bar, and returns such as "in 1.20 s (850.0 MiB/s)".
  std::string finish(std::uint64_t bytes);

 private:
  using Clock = std::chrono::steady_clock;

  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  Clock::time_point start_ = Clock::now();
  double next_drawing_ = 0;
  bool drawn_ = false;
  std::unique_ptr<indicators::ProgressBar> bar_;
};

}  // namespace stoker::tool
