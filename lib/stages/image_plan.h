#pragma once

#include <cstdint>
#include <optional>

#include "lib/stages/arrange.h"
#include "lib/stages/rescale.h"
#include "stoker/shape.h"
#include "stoker/stages.h"

namespace stoker::stages {

// Throws for options that could suit no field.
void check(const ImageOptions& options);

// The rows that a stage is given.
struct ImageType {
  friend bool operator==(const ImageType&, const ImageType&) = default;

  DType dtype;
  Shape shape;
  std::optional<Layout> layout;
};

// What the options come to for such rows. Throws if they do not suit them.
struct ImagePlan {
  ImagePlan(const ImageOptions& options, ImageType given);

  // The size of a row, which throws unless it has the planned channels and is large enough to crop.
  Size size_of(const ImageOptions& options, const Shape& stored_shape) const;

  ImageType input;
  Arrangement arrangement;
  std::optional<Rescaler> rescaler;
  DType dtype;
  Shape shape;  // Of one row of the output.
};

Window draw_window(const ImageOptions& options, Size picture, std::uint64_t seed);

}  // namespace stoker::stages
