#include "datasets/preview/contact_sheet.h"

#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_IMAGE_WRITE_STATIC
#define STBI_WRITE_NO_STDIO
#pragma GCC diagnostic ignored "-Wunused-function"
#include <stb/stb_image_write.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "datasets/io/file.h"
#include "datasets/io/listing.h"
#include "datasets/io/output_file.h"
#include "lib/tensor/message.h"
#include "stoker/interrupt.h"

namespace stoker {
namespace {

constexpr std::int64_t kMostImages = 1024;
constexpr std::int64_t kLeastCell = 96;
constexpr std::int64_t kLargestCell = 256;
constexpr std::int64_t kGap = 4;
constexpr std::uint8_t kBackground = 224;

struct Axes {
  std::size_t height;
  std::size_t width;
  std::optional<std::size_t> channels;
};

std::optional<Axes> image_axes(const Field& field) {
  const Shape& shape = field.shape;
  const auto is_channels = [](std::int64_t dim) { return dim == 1 || dim == 3 || dim == 4; };
  if (is_text(field.dtype) || dtype_info(field.dtype).kind == DTypeKind::complex) return std::nullopt;
  if (shape.rank() == 2) return Axes{0, 1, std::nullopt};
  if (shape.rank() == 3 && is_channels(shape[2])) return Axes{0, 1, 2};
  if (shape.rank() == 3 && is_channels(shape[0])) return Axes{1, 2, 0};
  return std::nullopt;
}

// An image as red, green and blue, at the size at which it is drawn.
struct Thumbnail {
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::vector<float> values;
};

Thumbnail thumbnail_of(const Tensor& image, const Axes& axes) {
  if (!image.defined() || image.size() == 0) return {};
  const std::int64_t height = image.shape()[axes.height];
  const std::int64_t width = image.shape()[axes.width];
  const std::int64_t channels = axes.channels ? image.shape()[*axes.channels] : 1;
  const std::int64_t side = std::max(height, width);
  const std::int64_t drawn = side > kLargestCell ? kLargestCell : side * std::max<std::int64_t>(kLeastCell / side, 1);
  Thumbnail out{std::max<std::int64_t>(height * drawn / side, 1), std::max<std::int64_t>(width * drawn / side, 1)};
  for (std::int64_t y = 0; y < out.height; ++y) {
    for (std::int64_t x = 0; x < out.width; ++x) {
      const std::int64_t pixel = y * height / out.height * width + x * width / out.width;
      for (std::int64_t color = 0; color < 3; ++color) {
        const std::int64_t channel = channels == 1 ? 0 : color;
        const std::int64_t index = axes.channels == 0 ? channel * height * width + pixel : pixel * channels + channel;
        out.values.push_back(static_cast<float>(read_number(image.dtype(), image.bytes().data(), index).as_double()));
      }
    }
  }
  return out;
}

void stretch(std::span<Thumbnail> images) {
  double low = std::numeric_limits<double>::infinity();
  double high = -low;
  for (const Thumbnail& image : images) {
    for (const double value : image.values) {
      if (!std::isfinite(value)) continue;
      low = std::min(low, value);
      high = std::max(high, value);
    }
  }
  for (Thumbnail& image : images) {
    for (float& value : image.values) {
      value = std::isfinite(value) && high > low ? static_cast<float>((value - low) / (high - low) * 255) : 0;
    }
  }
}

// Each field starts a new line of the grid.
std::string draw(const std::vector<std::vector<Thumbnail>>& fields) {
  const std::int64_t count = std::ssize(fields.front());
  const auto columns = std::min(count, std::max<std::int64_t>(8, std::lround(std::sqrt(count))));
  const std::int64_t lines = (count + columns - 1) / columns;
  std::int64_t cell = 0;
  for (const std::vector<Thumbnail>& images : fields) {
    for (const Thumbnail& image : images) cell = std::max({cell, image.height, image.width});
  }
  cell += kGap;
  const std::int64_t width = columns * cell + kGap;
  const std::int64_t height = lines * std::ssize(fields) * cell + kGap;
  std::vector<std::uint8_t> pixels(width * height * 3, kBackground);
  for (std::int64_t field = 0; field < std::ssize(fields); ++field) {
    for (std::int64_t i = 0; i < count; ++i) {
      const Thumbnail& image = fields[field][i];
      const std::int64_t corner = ((field * lines + i / columns) * cell + kGap) * width + i % columns * cell + kGap;
      for (std::int64_t y = 0; y < image.height; ++y) {
        std::ranges::transform(std::span(image.values).subspan(y * image.width * 3, image.width * 3),
                               &pixels[(corner + y * width) * 3], [](float value) { return std::lround(value); });
      }
    }
  }
  std::string png;
  const auto keep = [](void* out, void* data, int size) {
    static_cast<std::string*>(out)->append(static_cast<const char*>(data), size);
  };
  if (stbi_write_png_to_func(keep, &png, width, height, 3, pixels.data(), 0) == 0) throw std::bad_alloc();
  return png;
}

}  // namespace

std::vector<std::string> save_contact_sheet(const Dataset& dataset, const std::filesystem::path& path) {
  std::vector<std::string> names;
  for (const Field& field : dataset.schema()) {
    if (image_axes(field)) names.push_back(field.name);
  }
  if (names.empty()) {
    fail(ErrorCode::mismatch, path, ": no field of ", dataset.schema(),
         " has the shape of an image: [H,W], [H,W,C] or [C,H,W]");
  }
  if (dataset.empty() || dataset.size() > kMostImages / std::ssize(names)) {
    fail(ErrorCode::limit, path, ": a sheet holds 1 to ", kMostImages,
         " images. Choose them with --rows and --fields.");
  }
  if (is_file(path) && open_file(path)->peek(4) != "\x89PNG") {
    fail(ErrorCode::already_exists, path, ": the file exists, and is not a PNG image");
  }
  std::vector<std::vector<Thumbnail>> fields;
  for (const std::string& name : names) {
    const Dataset one = dataset.select({name});
    std::vector<Thumbnail>& images = fields.emplace_back();
    for (std::int64_t row = 0; row < one.size(); ++row) {
      poll_interrupt();
      images.push_back(thumbnail_of(one.view_row(row).front(), *image_axes(one.schema()[0])));
    }
    if (one.schema()[0].dtype != DType::uint8) stretch(images);
  }
  OutputFile file(path, true);
  file.write_text(draw(fields));
  file.sync();
  file.publish();
  return names;
}

}  // namespace stoker
