#include "lib/stages/rescale.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "lib/stages/convert.h"
#include "lib/tensor/bits.h"
#include "lib/tensor/vectorized.h"

namespace stoker::stages {
namespace {

constexpr std::int64_t kBlock = 1024;

// False if a result is infinite, and so may have overflowed on its way to a narrower `To`.
template <typename From, typename To, typename Real>
bool map_block(const std::byte* __restrict in, const Real* __restrict offsets, const Real* __restrict factors,
               std::byte* __restrict out, std::int64_t count) {
  unsigned infinite = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    const auto result =
        static_cast<To>((static_cast<Real>(load<From>(in + i * sizeof(From))) - offsets[i]) * factors[i]);
    if constexpr (sizeof(To) < sizeof(Real)) infinite |= unsigned{std::abs(result) > std::numeric_limits<To>::max()};
    store(out + i * sizeof(To), result);
  }
  return infinite == 0;
}

}  // namespace

Rescaler::Rescaler(DType from, DType to, std::span<const Line> channels, std::int64_t run)
    : from_(from),
      to_(to),
      from_size_(dtype_info(from).bits / 8),
      to_size_(dtype_info(to).bits / 8),
      plane_size_(run >= kBlock ? run : 0),
      tile_size_(plane_size_ > 0 ? kBlock : round_up(kBlock, run * std::ssize(channels))),
      tile_count_(plane_size_ > 0 ? std::ssize(channels) : 1) {
  const auto fill = [&](auto& tiles) {
    const std::int64_t turn = std::min(run, kBlock);
    while (std::ssize(tiles.offsets) < tile_size_ * tile_count_) {
      for (const Line& line : channels) {
        tiles.offsets.insert(tiles.offsets.end(), turn, line.offset);
        tiles.factors.insert(tiles.factors.end(), turn, line.factor);
      }
    }
  };
  if (from == DType::uint8 && to != DType::float64) {
    fill(floats_);
  } else {
    fill(doubles_);
  }
}

void Rescaler::apply(const std::byte* in, std::byte* out, std::int64_t count) const {
  const std::int64_t step = plane_size_ > 0 ? plane_size_ : count;
  for (std::int64_t plane = 0; plane * step < count; ++plane) {
    apply_tile(plane % tile_count_, in + plane * step * from_size_, out + plane * step * to_size_, step);
  }
}

void Rescaler::apply_tile(std::int64_t tile, const std::byte* in, std::byte* out, std::int64_t count) const {
  alignas(64) std::array<std::byte, kBlock * sizeof(double)> widened;
  for (std::int64_t done = 0; done < count;) {
    const std::int64_t within = done % tile_size_;
    const std::int64_t first = tile * tile_size_ + within;
    const std::int64_t size = std::min({kBlock, tile_size_ - within, count - done});
    const auto maps_in_one_pass = [&] {
      return map_block<float, float>(in + done * from_size_, &doubles_.offsets[first], &doubles_.factors[first],
                                     out + done * to_size_, size);
    };
    if (doubles_.offsets.empty()) {
      apply_as<std::uint8_t>(floats_, first, in + done, out + done * to_size_, size);
    } else if (from_ != DType::float32 || to_ != DType::float32 || !vectorized(maps_in_one_pass)) {
      convert(from_, in + done * from_size_, DType::float64, widened.data(), size);
      apply_as<double>(doubles_, first, widened.data(), out + done * to_size_, size);
    }
    done += size;
  }
}

template <typename From, typename Real>
void Rescaler::apply_as(const Tiles<Real>& tiles, std::int64_t first, const std::byte* in, std::byte* out,
                        std::int64_t count) const {
  alignas(64) std::array<std::byte, kBlock * sizeof(Real)> mapped;
  alignas(64) std::array<std::byte, kBlock * sizeof(float)> narrowed;
  std::byte* result = to_ == dtype_of<Real>() ? out : mapped.data();
  vectorized([&] { map_block<From, Real>(in, &tiles.offsets[first], &tiles.factors[first], result, count); });
  if (result == out) return;
  if (sizeof(Real) > sizeof(float) && to_ != DType::float32) {
    convert(DType::float64, result, DType::float32, narrowed.data(), count);
    convert(DType::float32, narrowed.data(), to_, out, count);
  } else {
    convert(dtype_of<Real>(), result, to_, out, count);
  }
}

}  // namespace stoker::stages
