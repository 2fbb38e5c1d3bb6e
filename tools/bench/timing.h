#pragma once

#include <chrono>
#include <cstdint>
#include <limits>

#include "stoker/loader.h"

namespace stoker {

template <typename Work>
double seconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// Goes through one pass, or as much of it as `most_seconds` allows, and returns the rows.
// As a consumer would, it reads from every field of every batch.
std::int64_t consume_pass(Loader& loader, double most_seconds = std::numeric_limits<double>::infinity());

// Of whole passes that come to at least this many rows.
double rows_per_second(Loader& loader, std::int64_t least_rows);

// The options, with every ragged or optional field of numbers padded or filled with zeros.
LoaderOptions with_padding(LoaderOptions options, const Schema& schema);

}  // namespace stoker
