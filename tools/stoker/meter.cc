#include "tools/stoker/meter.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <indicators/progress_bar.hpp>
#include <iostream>
#include <utility>

#include "tools/stoker/text.h"

namespace stoker::tool {
namespace {

constexpr int kSteps = 1000;
constexpr double kSecondsBetweenDrawings = 0.1;

}  // namespace

Meter::Meter(const std::string& verb) {
  if (isatty(STDERR_FILENO) == 0) return;
  namespace option = indicators::option;
  bar_ = std::make_unique<indicators::ProgressBar>(option::Stream{std::cerr}, option::PrefixText{verb + ' '},
                                                   option::BarWidth{24}, option::MaxProgress{kSteps},
                                                   option::ShowPercentage{true});
}

Meter::~Meter() { clear(); }

void Meter::update(double fraction, std::uint64_t bytes) {
  const double elapsed = seconds();
  if (!bar_ || elapsed < next_drawing_ || fraction <= 0) return;
  next_drawing_ = elapsed + kSecondsBetweenDrawings;
  const auto left = static_cast<std::int64_t>(std::min(elapsed * (1 - fraction) / fraction, 1e6));
  bar_->set_option(indicators::option::PostfixText{
      fmt::format("{}/s, {}:{:02} left   ", size_text(static_cast<double>(bytes) / elapsed), left / 60, left % 60)});
  bar_->set_progress(std::min(static_cast<int>(fraction * kSteps), kSteps - 1));  // A full bar would end its line.
  drawn_ = true;
}

void Meter::clear() {
  if (std::exchange(drawn_, false)) std::cerr << "\r\033[K";
}

std::string Meter::finish(std::uint64_t bytes) {
  clear();
  const double elapsed = seconds();
  return fmt::format("in {:.2f} s ({}/s)", elapsed, size_text(static_cast<double>(bytes) / elapsed));
}

}  // namespace stoker::tool
