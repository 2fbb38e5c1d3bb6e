#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "stoker/dtype.h"
#include "stoker/stage.h"

// The built-in stages. Each replaces one field with a stacked, writable tensor. Options that make no
// sense throw at once; a field that does not suit them throws from the loader's iterator.
namespace stoker::stages {

// Changes a field's dtype. Floating dtypes round to nearest even. A value that would overflow, or that an
// integer dtype cannot hold exactly, is an error. A field that is padded, flat or filled stays so.
Stage cast(std::string field, DType dtype);

enum class Layout : std::uint8_t { hwc, chw };

struct Size {
  std::int64_t height = 0;
  std::int64_t width = 0;
};

// The steps, in the order in which they apply. Each is off by default.
struct ImageOptions {
  // How the rows are stored. A row of two dimensions has one channel. Unset, it is what an earlier stage left, or
  // else hwc. Then a row that looks like chw is an error: its first of three dimensions is at most 4, its last above 4.
  std::optional<Layout> layout{};

  // Cuts out this much at a random place, after adding `padding` zeros on each side. Rows may differ in size.
  std::optional<Size> crop{};
  std::int64_t padding = 0;
  // The chance that a row is mirrored left to right.
  double flip = 0;

  // Output channel i is input channel channels[i], so {2, 1, 0} turns RGB into BGR.
  std::vector<std::int64_t> channels{};
  // The output's layout. With it, a row of two dimensions gets a channel dimension.
  std::optional<Layout> to{};

  // (value * scale - mean) / std, with one mean and std for each output channel, or one for all.
  // With a mean or std, `scale` defaults to 1/255 for uint8 rows. Otherwise it defaults to 1.
  std::vector<double> mean{};
  std::vector<double> std{};
  std::optional<double> scale{};
  // A floating dtype of 16 bits or more. With `mean`, `std` or `scale` it defaults to float32, or float64
  // for rows of that. Otherwise the rows keep their own.
  std::optional<DType> dtype{};

  // Crops and flips depend on Batch::seed and this number alone, so an image and its mask get the same
  // ones. Give stages different numbers to make them independent, even two on one field.
  std::uint64_t stream = 0;
  // The name of a field to add, int64[size, 3]: each row's top, left and whether it was flipped.
  // Top and left count from the corner of the stored image, so they are negative inside the padding.
  std::string draws{};
};

// All the steps in one pass, which is also the copy that stacks the field.
// This stage and those below refuse rows that the loader has padded.
Stage image(std::string field, ImageOptions options);

// One step each. In this order they give what one `image` stage gives, in a pass each.
Stage random_crop(std::string field, Size size, std::int64_t padding = 0, std::optional<Layout> layout = {});
Stage random_flip(std::string field, double chance = 0.5, std::optional<Layout> layout = {});
Stage permute_channels(std::string field, std::vector<std::int64_t> channels, std::optional<Layout> layout = {});
Stage channels_first(std::string field, std::optional<Layout> layout = {});
// It takes rows of any rank. The channels are a vector's elements, and a matrix's columns, or under chw its rows.
Stage normalize(std::string field, std::vector<double> mean, std::vector<double> std, std::optional<double> scale = {},
                std::optional<Layout> layout = {});

}  // namespace stoker::stages
