#include "lib/stages/image_plan.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "lib/order/random.h"
#include "lib/tensor/message.h"
#include "lib/tensor/value_layout.h"

namespace stoker::stages {
namespace {

constexpr std::int64_t kMaxSide = std::int64_t{1} << 31;
constexpr std::int64_t kMostColors = 4;

void require(bool holds, std::string_view rule) {
  if (!holds) fail(ErrorCode::invalid_argument, rule);
}

bool all_finite(const std::vector<double>& values) {
  return std::all_of(values.begin(), values.end(), [](double value) { return std::isfinite(value); });
}

struct Dimensions {
  Size size{1, 1};
  std::int64_t channels = 1;
};

bool rescales(const ImageOptions& options) {
  return options.dtype || options.scale || !options.mean.empty() || !options.std.empty();
}

bool only_rescales(const ImageOptions& options) {
  return rescales(options) && !options.crop && options.flip == 0 && options.channels.empty() && !options.to &&
         options.draws.empty();
}

bool differs_by_channel(const ImageOptions& options) { return options.mean.size() > 1 || options.std.size() > 1; }

// A vector counts as one pixel, and so does a scalar. Of more than three dimensions, the last make an image.
Dimensions dimensions(const ImageOptions& options, const Shape& shape, std::optional<Layout> layout) {
  if (shape.rank() < 2) return {.channels = shape.size()};
  if (shape.rank() == 2) {
    if (!only_rescales(options) || !differs_by_channel(options)) return {.size = {shape[0], shape[1]}};
    return layout == Layout::chw ? Dimensions{{1, shape[1]}, shape[0]} : Dimensions{{1, shape[0]}, shape[1]};
  }
  const auto dims = shape.dims().last<3>();
  if (!layout && dims[0] > 0 && dims[0] <= kMostColors && dims[2] > kMostColors) {
    fail(ErrorCode::mismatch, "a row of shape ", shape, " seems to have its channels first. ",
         "Set `layout` to chw if so, and otherwise to hwc.");
  }
  if (layout != Layout::chw) return {{dims[0], dims[1]}, dims[2]};
  return {{dims[1], dims[2]}, dims[0]};
}

std::vector<std::int64_t> chosen_channels(const ImageOptions& options, std::int64_t stored) {
  for (const std::int64_t channel : options.channels) {
    if (channel >= stored)
      fail(ErrorCode::mismatch, "the rows have ", stored, " channels, so none is number ", channel);
  }
  if (!options.channels.empty()) return options.channels;
  std::vector<std::int64_t> all(stored);
  std::ranges::iota(all, 0);
  return all;
}

double scale_of(const ImageOptions& options, DType stored) {
  if (options.scale) return *options.scale;
  if (stored != DType::uint8 || (options.mean.empty() && options.std.empty())) return 1;
  const auto above_one = [](const std::vector<double>& values) {
    return std::any_of(values.begin(), values.end(), [](double value) { return value > 1; });
  };
  if (above_one(options.mean) || above_one(options.std)) {
    fail(ErrorCode::mismatch, "uint8 values are divided by 255 first, yet a mean or std is above 1. ",
         "Set scale to 1 if those are on the scale of 0 to 255.");
  }
  return 1.0 / 255;
}

std::vector<Line> lines_of(const ImageOptions& options, DType stored, std::size_t channels) {
  const auto pick = [channels](const std::vector<double>& values, std::size_t channel, double otherwise) {
    if (values.size() > 1 && values.size() != channels) {
      fail(ErrorCode::mismatch, "mean or std has ", values.size(), " values, but the rows have ", channels,
           " channels. Check that `layout` says how they are stored.");
    }
    return values.empty() ? otherwise : values[channel % values.size()];
  };
  const double scale = scale_of(options, stored);
  std::vector<Line> lines(differs_by_channel(options) ? channels : 1);
  for (std::size_t c = 0; c < lines.size(); ++c)
    lines[c] = {pick(options.mean, c, 0) / scale, scale / pick(options.std, c, 1)};
  return lines;
}

}  // namespace

void check(const ImageOptions& options) {
  const Size crop = options.crop.value_or(Size{1, 1});
  require(std::min(crop.height, crop.width) > 0 && std::max(crop.height, crop.width) < kMaxSide,
          "the sides of a crop must be from 1 to 2^31 - 1");
  require(options.padding >= 0 && options.padding < kMaxSide, "padding must be from 0 to 2^31 - 1");
  require(options.padding == 0 || options.crop, "padding needs a crop");
  require(options.flip >= 0 && options.flip <= 1, "the chance of a flip must be from 0 to 1");
  require(std::none_of(options.channels.begin(), options.channels.end(), [](std::int64_t c) { return c < 0; }),
          "channels count from 0");
  require(all_finite(options.mean), "a mean must be finite");
  require(
      all_finite(options.std) && std::all_of(options.std.begin(), options.std.end(), [](double s) { return s > 0; }),
      "a std must be finite and above 0");
  require(std::isnormal(options.scale.value_or(1)), "scale must be finite, and not 0");
  const DTypeInfo& made = dtype_info(options.dtype.value_or(DType::float32));
  require(made.kind == DTypeKind::floating && made.bits >= 16,
          "this stage makes float64, float32, float16 or bfloat16. For another dtype, add a cast stage.");
}

ImagePlan::ImagePlan(const ImageOptions& options, ImageType given) : input(std::move(given)), dtype(input.dtype) {
  const auto& [stored_dtype, stored_shape, layout] = input;
  const DTypeInfo& stored = dtype_info(stored_dtype);
  const bool needs_image = options.crop || options.flip > 0 || options.to;
  if (stored.bits < 8 || stored.kind == DTypeKind::complex || (stored_shape.rank() > 3 && !only_rescales(options)) ||
      (needs_image && stored_shape.rank() < 2)) {
    fail(ErrorCode::mismatch, "rows of ", type_name(stored_dtype, stored_shape),
         " are not images, which have two or three dimensions of real numbers, of 8 bits or more");
  }
  const auto [size, stored_channels] = dimensions(options, stored_shape, layout);
  const Layout from = layout.value_or(Layout::hwc);
  arrangement = {.element_size = static_cast<std::size_t>(stored.bits / 8),
                 .stored_channels = stored_channels,
                 .from = from,
                 .to = options.to.value_or(from),
                 .size = options.crop.value_or(size),
                 .channels = chosen_channels(options, stored_channels)};

  const auto [height, width] = arrangement.size;
  const std::int64_t channels = std::ssize(arrangement.channels);
  if (!options.crop && !options.to && options.channels.empty()) {
    shape = stored_shape;
  } else if (stored_shape.rank() < 2) {
    shape = {channels};
  } else if (stored_shape.rank() == 2 && !options.to && options.channels.empty()) {
    shape = {height, width};
  } else {
    shape = arrangement.to == Layout::hwc ? Shape{height, width, channels} : Shape{channels, height, width};
  }

  if (rescales(options)) {
    dtype = options.dtype.value_or(stored_dtype == DType::float64 ? DType::float64 : DType::float32);
    const std::vector<Line> lines = lines_of(options, stored_dtype, channels);
    if (byte_size(dtype, shape) > 0) {
      rescaler.emplace(stored_dtype, dtype, lines, arrangement.to == Layout::hwc ? 1 : height * width);
    }
  }
}

Size ImagePlan::size_of(const ImageOptions& options, const Shape& stored_shape) const {
  const auto [size, channels] = dimensions(options, stored_shape, input.layout);
  if (channels != arrangement.stored_channels) {
    fail(ErrorCode::mismatch, "a row of shape ", stored_shape, " has ", channels, " channels, and another has ",
         arrangement.stored_channels, ". Check that `layout` says how they are stored.");
  }
  const Size crop = arrangement.size;
  if (crop.height > size.height + 2 * options.padding || crop.width > size.width + 2 * options.padding) {
    fail(ErrorCode::mismatch, "a row of shape ", stored_shape, " is too small for a crop of ", crop.height, " by ",
         crop.width, ". Crop less, add padding, or check that `layout` says how the rows are stored.");
  }
  return size;
}

Window draw_window(const ImageOptions& options, Size picture, std::uint64_t seed) {
  // Each choice has its own number, so that it is the same whichever other steps the stage has.
  const auto draw = [&](std::uint64_t choice) { return derive(derive(seed, options.stream), choice); };
  const auto place = [&](std::uint64_t choice, std::int64_t room) {
    return below(draw(choice), room + 2 * options.padding + 1) - options.padding;
  };
  const Size crop = options.crop.value_or(picture);
  return {place(0, picture.height - crop.height), place(1, picture.width - crop.width),
          static_cast<double>(draw(2) >> 11) * 0x1p-53 < options.flip};
}

}  // namespace stoker::stages
