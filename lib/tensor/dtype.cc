#include "stoker/dtype.h"

#include <array>
#include <bit>
#include <ostream>

#include "lib/tensor/message.h"

namespace stoker {
namespace {

static_assert(std::endian::native == std::endian::little, "Stoker maps little-endian data in place");

using enum DTypeKind;

// In the order of their numbers.
constexpr auto kDTypes = std::to_array<DTypeInfo>({
    {DType::float32, "float32", floating, 32},
    {DType::uint8, "uint8", unsigned_integer, 8},
    {DType::int8, "int8", signed_integer, 8},
    {DType::uint16, "uint16", unsigned_integer, 16},
    {DType::int16, "int16", signed_integer, 16},
    {DType::int32, "int32", signed_integer, 32},
    {DType::int64, "int64", signed_integer, 64},
    {DType::string, "string", text, 0},
    {DType::boolean, "bool", boolean, 8},
    {DType::float16, "float16", floating, 16},
    {DType::float64, "float64", floating, 64},
    {DType::uint32, "uint32", unsigned_integer, 32},
    {DType::uint64, "uint64", unsigned_integer, 64},
    {DType::complex64, "complex64", complex, 64},
    {DType::complex128, "complex128", complex, 128},
    {DType::bfloat16, "bfloat16", floating, 16},
    {DType::float8_e4m3fn, "float8_e4m3fn", floating, 8},
    {DType::float8_e4m3fnuz, "float8_e4m3fnuz", floating, 8},
    {DType::float8_e5m2, "float8_e5m2", floating, 8},
    {DType::float8_e5m2fnuz, "float8_e5m2fnuz", floating, 8},
    {DType::uint4, "uint4", unsigned_integer, 4},
    {DType::int4, "int4", signed_integer, 4},
    {DType::float4_e2m1fn, "float4_e2m1fn", floating, 4},
    {DType::float8_e8m0fnu, "float8_e8m0fnu", floating, 8},
    {DType::bytes, "bytes", text, 0},
});

const DTypeInfo* find(std::int64_t number) {
  if (number == static_cast<std::int64_t>(DType::bytes)) return &kDTypes.back();
  return number >= 1 && number < std::ssize(kDTypes) ? &kDTypes[number - 1] : nullptr;
}

}  // namespace

std::span<const DTypeInfo> all_dtypes() { return kDTypes; }

const DTypeInfo& dtype_info(DType dtype) {
  const DTypeInfo* info = find(static_cast<std::int64_t>(dtype));
  if (info == nullptr) fail(ErrorCode::invalid_argument, "the dtype is undefined");
  return *info;
}

std::optional<DType> dtype_named(std::string_view name) {
  for (const DTypeInfo& info : kDTypes) {
    if (info.name == name) return info.dtype;
  }
  return std::nullopt;
}

std::optional<DType> dtype_numbered(std::int64_t number) {
  const DTypeInfo* info = find(number);
  return info != nullptr ? std::optional(info->dtype) : std::nullopt;
}

std::ostream& operator<<(std::ostream& out, DType dtype) {
  const DTypeInfo* info = find(static_cast<std::int64_t>(dtype));
  return out << (info != nullptr ? info->name : "undefined");
}

}  // namespace stoker
