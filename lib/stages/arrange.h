#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "stoker/stages.h"

namespace stoker::stages {

// One stored image.
struct Picture {
  const std::byte* data = nullptr;
  Size size;
};

// Where the output lies in a picture. It may reach past the edges, where there are zeros.
struct Window {
  std::int64_t top = 0;
  std::int64_t left = 0;
  bool flipped = false;
};

// How the elements of a batch's pictures move. Their values stay as they are.
struct Arrangement {
  std::size_t element_size = 1;
  std::int64_t stored_channels = 1;
  Layout from = Layout::hwc;
  Layout to = Layout::hwc;
  Size size;                           // Of the output.
  std::vector<std::int64_t> channels;  // The stored channel behind each of the output's.

  std::int64_t elements() const { return size.height * size.width * std::ssize(channels); }
  // Whether the channels keep their order and their place among the dimensions.
  bool keeps_channels() const;
  std::size_t scratch_size() const { return (stored_channels + channels.size()) * size.width * element_size; }
};

// Crops, flips and reorders a picture into `out`, one line at a time through `scratch`.
void arrange(const Arrangement& how, const Picture& picture, const Window& window, std::byte* scratch, std::byte* out);

}  // namespace stoker::stages
