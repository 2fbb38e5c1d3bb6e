#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "stoker/batch.h"
#include "stoker/stages.h"

namespace stoker::stages {

// What the image stages before this one have done to a field of a batch.
struct ImageHistory {
  // `row` is the shape that the field's rows have now.
  ImageHistory(const Batch& batch, std::string_view field, const Shape& row, std::uint64_t stream);

  // Adds a stage that has just set the field, to rows of this shape and layout.
  static void add(Batch& batch, std::string_view field, const ImageOptions& options, const Shape& row,
                  std::optional<Layout> layout);

  std::optional<Layout> layout;  // As the last one left it, if it knew, and the rows still have its shape.
  // Those that drew from the stream.
  std::uint64_t crops = 0;
  std::uint64_t flips = 0;
};

}  // namespace stoker::stages
