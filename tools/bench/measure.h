#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "stoker/loader.h"

namespace stoker {

struct Measurement {
  double first_rows_per_second = 0;  // Of the first epoch, which maps and checks the pages.
  double rows_per_second = 0;        // The median of the later ones.
  double bytes_per_second = 0;
  // That of the bare loop, or if cold, of the disk. Nothing if the dataset has no bytes.
  std::optional<double> limit_rows_per_second;
  std::int64_t epochs = 0;
  LoaderCosts costs;
};

// Times a loader for a few seconds, in turn with the machine's limit. It pads ragged fields by itself, and
// cuts a very long epoch short. With `cold`, the dataset's pages are dropped before each epoch.
Measurement measure(const std::filesystem::path& dataset, LoaderOptions options, bool cold);

}  // namespace stoker
