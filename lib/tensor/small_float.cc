#include "lib/tensor/small_float.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace stoker {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

struct Format {
  int mantissa_bits;
  int bias;
  std::uint32_t sign;     // The sign bit.
  std::uint32_t largest;  // The code of the largest finite value.
  std::optional<std::uint32_t> infinity;
  std::optional<std::uint32_t> nan;  // Equal to `sign` where it takes the place of -0.
};

Format format_of(DType dtype) {
  switch (dtype) {
    case DType::float16:
      return {10, 15, 0x8000, 0x7BFF, 0x7C00, 0x7E00};
    case DType::bfloat16:
      return {7, 127, 0x8000, 0x7F7F, 0x7F80, 0x7FC0};
    case DType::float8_e4m3fn:
      return {3, 7, 0x80, 0x7E, {}, 0x7F};
    case DType::float8_e4m3fnuz:
      return {3, 8, 0x80, 0x7F, {}, 0x80};
    case DType::float8_e5m2:
      return {2, 15, 0x80, 0x7B, 0x7C, 0x7E};
    case DType::float8_e5m2fnuz:
      return {2, 16, 0x80, 0x7F, {}, 0x80};
    default:
      return {1, 1, 0x8, 0x7, {}, {}};  // float4_e2m1fn
  }
}

// float8_e8m0fnu is a bare power of two: it has no sign, no zero and no mantissa.
std::optional<std::uint32_t> encode_power_of_two(double value) {
  if (std::isnan(value)) return 0xFF;
  if (value <= 0 || std::isinf(value)) return std::nullopt;
  const int code = std::max(std::ilogb(value / 1.5) + 128, 0);
  return code < 0xFF ? std::optional<std::uint32_t>(code) : std::nullopt;
}

}  // namespace

double decode_small_float(DType dtype, std::uint32_t bits) {
  if (dtype == DType::float8_e8m0fnu) return bits == 0xFF ? kNan : std::ldexp(1.0, static_cast<int>(bits) - 127);
  const Format format = format_of(dtype);
  const std::uint32_t code = bits & (format.sign - 1);
  const double sign = (bits & format.sign) != 0 ? -1 : 1;
  if (code == format.infinity) return sign * std::numeric_limits<double>::infinity();
  if (code > format.largest || bits == format.nan) return kNan;
  // Subnormals share the lowest exponent, and lack the leading one.
  const int exponent = std::max(static_cast<int>(code >> format.mantissa_bits), 1);
  const std::uint32_t significand = code - ((exponent - 1) << format.mantissa_bits);
  return sign * std::ldexp(significand, exponent - format.bias - format.mantissa_bits);
}

std::optional<std::uint32_t> encode_small_float(DType dtype, double value) {
  if (dtype == DType::float8_e8m0fnu) return encode_power_of_two(value);
  const Format format = format_of(dtype);
  if (std::isnan(value)) return format.nan;
  const std::uint32_t sign = std::signbit(value) ? format.sign : 0;
  if (std::isinf(value)) return format.infinity ? std::optional(sign | *format.infinity) : std::nullopt;
  const int exponent = std::max(value == 0 ? 1 : std::ilogb(value) + format.bias, 1);
  const double significand = std::nearbyint(std::ldexp(std::abs(value), format.mantissa_bits + format.bias - exponent));
  const std::uint32_t code = ((exponent - 1) << format.mantissa_bits) + static_cast<std::uint32_t>(significand);
  if (code > format.largest) return std::nullopt;
  return code == 0 && format.nan == format.sign ? 0 : sign | code;
}

}  // namespace stoker
