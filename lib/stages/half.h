#pragma once

#include <bit>
#include <cstdint>

// The two 16-bit floats, converted without branches so that loops over them vectorize.
namespace stoker {

struct Float16 {
  static constexpr float kOverflow = 65520;  // The least value that rounds to infinity.

  static Float16 nearest(float value) {
    const auto all = std::bit_cast<std::int32_t>(value);
    const std::int32_t size = all & 0x7FFFFFFF;
    // Adding 0.5 leaves a subnormal's bits, rounded, at the bottom of the mantissa.
    const std::int32_t subnormal = std::bit_cast<std::int32_t>(std::bit_cast<float>(size) + 0.5F) - 0x3F000000;
    const std::int32_t normal = (size - (112 << 23) + 0xFFF + ((size >> 13) & 1)) >> 13;
    const std::int32_t finite = size < (113 << 23) ? subnormal : normal;
    const std::int32_t code = size >= std::bit_cast<std::int32_t>(kOverflow) ? 0x7C00 : finite;
    return {static_cast<std::uint16_t>(size > 0x7F800000 ? 0x7E00 : code | ((all >> 16) & 0x8000))};
  }

  explicit operator float() const {
    const std::int32_t size = bits & 0x7FFF;
    const auto subnormal = std::bit_cast<std::int32_t>(static_cast<float>(size) * 0x1p-24F);
    const std::int32_t normal = (size << 13) + (size >= 0x7C00 ? 224 << 23 : 112 << 23);
    return std::bit_cast<float>((size < 0x400 ? subnormal : normal) | ((bits & 0x8000) << 16));
  }

  std::uint16_t bits;
};

struct Bfloat16 {
  static constexpr float kOverflow = 0x1.FFp127F;

  static Bfloat16 nearest(float value) {
    const auto all = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t rounded = (all + 0x7FFF + ((all >> 16) & 1)) >> 16;
    return {static_cast<std::uint16_t>((all & 0x7FFFFFFF) > 0x7F800000 ? 0x7FC0 : rounded)};
  }

  explicit operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

  std::uint16_t bits;
};

}  // namespace stoker
