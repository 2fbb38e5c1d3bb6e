#pragma once

#include <complex>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>

namespace stoker {

// The numbers are stored in files. All but `bytes` are those of ONNX's TensorProto.DataType.
enum class DType : std::uint8_t {
  float32 = 1,
  uint8 = 2,
  int8 = 3,
  uint16 = 4,
  int16 = 5,
  int32 = 6,
  int64 = 7,
  string = 8,  // UTF-8.
  boolean = 9,
  float16 = 10,
  float64 = 11,
  uint32 = 12,
  uint64 = 13,
  complex64 = 14,
  complex128 = 15,
  bfloat16 = 16,
  float8_e4m3fn = 17,
  float8_e4m3fnuz = 18,
  float8_e5m2 = 19,
  float8_e5m2fnuz = 20,
  uint4 = 21,  // The 4-bit kinds lie two to a byte, the first in the low bits.
  int4 = 22,
  float4_e2m1fn = 23,
  float8_e8m0fnu = 24,
  bytes = 128,
};

enum class DTypeKind : std::uint8_t { boolean, signed_integer, unsigned_integer, floating, complex, text };

struct DTypeInfo {
  DType dtype;
  std::string_view name;  // As NumPy and ml_dtypes spell it.
  DTypeKind kind;
  int bits;  // 0 for string and bytes.
};

std::span<const DTypeInfo> all_dtypes();
const DTypeInfo& dtype_info(DType dtype);
std::optional<DType> dtype_named(std::string_view name);
std::optional<DType> dtype_numbered(std::int64_t number);
std::ostream& operator<<(std::ostream& out, DType dtype);

// Whether elements vary in length: string and bytes.
constexpr bool is_text(DType dtype) { return dtype == DType::string || dtype == DType::bytes; }

template <typename T>
concept Element = std::is_integral_v<T> || std::is_same_v<T, float> || std::is_same_v<T, double> ||
                  std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>;

template <Element T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::boolean;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? DType::float32 : DType::float64;
  } else if constexpr (!std::is_integral_v<T>) {
    return sizeof(T) == 8 ? DType::complex64 : DType::complex128;
  } else if constexpr (sizeof(T) == 1) {
    return std::is_signed_v<T> ? DType::int8 : DType::uint8;
  } else if constexpr (sizeof(T) == 2) {
    return std::is_signed_v<T> ? DType::int16 : DType::uint16;
  } else if constexpr (sizeof(T) == 4) {
    return std::is_signed_v<T> ? DType::int32 : DType::uint32;
  } else {
    return std::is_signed_v<T> ? DType::int64 : DType::uint64;
  }
}

}  // namespace stoker
