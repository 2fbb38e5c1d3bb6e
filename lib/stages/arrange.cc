#include "lib/stages/arrange.h"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "lib/tensor/bits.h"
#include "lib/tensor/prefetch.h"
#include "lib/tensor/vectorized.h"

namespace stoker::stages {
namespace {

// A picture comes straight from memory, and the CPU's own prefetching stops at the end of each page.
constexpr std::int64_t kLinesAhead = 12;

// A stride vectorizes only if it is known when compiling, so the usual counts of channels are constants.
template <typename Use>
void with_channels(std::int64_t channels, const Use& use) {
  if (channels == 3) return use(std::integral_constant<std::int64_t, 3>{});
  if (channels == 4) return use(std::integral_constant<std::int64_t, 4>{});
  return use(channels);
}

template <typename T>
void move(const std::byte* from, std::int64_t from_index, std::byte* to, std::int64_t to_index) {
  store(to + to_index * sizeof(T), load<T>(from + from_index * sizeof(T)));
}

// From pixels to one run for each channel, and back.
template <typename T>
void split(const std::byte* __restrict pixels, std::byte* __restrict runs, std::int64_t width, auto channels) {
  for (std::int64_t x = 0; x < width; ++x) {
    for (std::int64_t c = 0; c < channels; ++c) move<T>(pixels, x * channels + c, runs, c * width + x);
  }
}

template <typename T>
void join(const std::byte* __restrict runs, std::byte* __restrict pixels, std::int64_t width, auto channels) {
  for (std::int64_t x = 0; x < width; ++x) {
    for (std::int64_t c = 0; c < channels; ++c) move<T>(runs, c * width + x, pixels, x * channels + c);
  }
}

template <typename T>
void mirror(const std::byte* __restrict from, std::byte* __restrict to, std::int64_t width) {
  for (std::int64_t x = 0; x < width; ++x) move<T>(from, width - 1 - x, to, x);
}

template <typename T>
void arrange_as(const Arrangement& how, const Picture& picture, const Window& window, std::byte* scratch,
                std::byte* out) {
  constexpr std::int64_t kSize = sizeof(T);
  const std::int64_t channels = std::ssize(how.channels);
  const std::int64_t stored_channels = how.stored_channels;
  const bool from_pixels = how.from == Layout::hwc && stored_channels > 1;
  const bool to_pixels = how.to == Layout::hwc && channels > 1;
  const bool whole_pixels = from_pixels && how.keeps_channels() && !window.flipped;

  // The part of the window that lies inside the picture.
  const std::int64_t top = std::max<std::int64_t>(window.top, 0);
  const std::int64_t left = std::max<std::int64_t>(window.left, 0);
  const std::int64_t height = std::min(window.top + how.size.height, picture.size.height) - top;
  const std::int64_t width = std::min(window.left + how.size.width, picture.size.width) - left;
  if (height != how.size.height || width != how.size.width) std::memset(out, 0, how.elements() * kSize);
  if (width <= 0) return;
  const std::int64_t out_left = window.flipped ? how.size.width - width - (left - window.left) : left - window.left;

  std::byte* const stored_runs = scratch;
  std::byte* const out_runs = scratch + stored_channels * width * kSize;
  for (std::int64_t y = top; y < top + height; ++y) {
    const std::int64_t at = y * picture.size.width + left;
    const std::int64_t out_at = (y - window.top) * how.size.width + out_left;
    if (from_pixels && y + kLinesAhead < top + height) {
      const std::int64_t ahead = at + kLinesAhead * picture.size.width;
      prefetch(picture.data + ahead * stored_channels * kSize, width * stored_channels * kSize);
    }
    if (whole_pixels) {
      std::memcpy(out + out_at * channels * kSize, picture.data + at * channels * kSize, width * channels * kSize);
      continue;
    }
    if (from_pixels) {
      const std::byte* pixels = picture.data + at * stored_channels * kSize;
      with_channels(stored_channels, [&](auto count) { split<T>(pixels, stored_runs, width, count); });
    }
    for (std::int64_t c = 0; c < channels; ++c) {
      const std::int64_t stored = how.channels[c];
      const std::byte* from = from_pixels
                                  ? stored_runs + stored * width * kSize
                                  : picture.data + (stored * picture.size.height * picture.size.width + at) * kSize;
      std::byte* to =
          to_pixels ? out_runs + c * width * kSize : out + (c * how.size.height * how.size.width + out_at) * kSize;
      if (window.flipped) {
        mirror<T>(from, to, width);
      } else {
        std::memcpy(to, from, width * kSize);
      }
    }
    if (to_pixels) {
      with_channels(channels, [&](auto count) { join<T>(out_runs, out + out_at * channels * kSize, width, count); });
    }
  }
}

}  // namespace

bool Arrangement::keeps_channels() const {
  if (std::ssize(channels) != stored_channels || (from != to && stored_channels > 1)) return false;
  return std::adjacent_find(channels.begin(), channels.end(), std::greater_equal()) == channels.end();
}

void arrange(const Arrangement& how, const Picture& picture, const Window& window, std::byte* scratch, std::byte* out) {
  const auto as = [&]<typename T>(T) { vectorized([&] { arrange_as<T>(how, picture, window, scratch, out); }); };
  switch (how.element_size) {
    case 1:
      return as(std::uint8_t{});
    case 2:
      return as(std::uint16_t{});
    case 4:
      return as(std::uint32_t{});
    default:
      return as(std::uint64_t{});
  }
}

}  // namespace stoker::stages
