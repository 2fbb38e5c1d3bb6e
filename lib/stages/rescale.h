#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "stoker/dtype.h"

namespace stoker::stages {

// (value - offset) * factor.
struct Line {
  double offset = 0;
  double factor = 1;
};

// Maps each channel's values along its own line, into a floating dtype.
class Rescaler {
 public:
  // The channels take turns, each for `run` elements: 1 in pixels, and a plane's size in planes.
  Rescaler(DType from, DType to, std::span<const Line> channels, std::int64_t run);

  // `count` covers whole rounds of the channels.
  void apply(const std::byte* in, std::byte* out, std::int64_t count) const;

 private:
  template <typename Real>
  struct Tiles {
    std::vector<Real> offsets;
    std::vector<Real> factors;
  };

  void apply_tile(std::int64_t tile, const std::byte* in, std::byte* out, std::int64_t count) const;
  template <typename From, typename Real>
  void apply_as(const Tiles<Real>& tiles, std::int64_t first, const std::byte* in, std::byte* out,
                std::int64_t count) const;

  DType from_;
  DType to_;
  std::int64_t from_size_;
  std::int64_t to_size_;
  // Long planes have a tile each. Otherwise there is one tile, of whole rounds of the channels.
  std::int64_t plane_size_;
  std::int64_t tile_size_;
  std::int64_t tile_count_;
  // Pixels are worked on as floats, and anything else as doubles, where a large mean loses nothing.
  Tiles<float> floats_;
  Tiles<double> doubles_;
};

}  // namespace stoker::stages
