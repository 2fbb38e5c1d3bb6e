#include "stoker/number.h"

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <optional>
#include <ostream>

#include "lib/tensor/bits.h"
#include "lib/tensor/message.h"
#include "lib/tensor/small_float.h"

namespace stoker {
namespace {

__extension__ using Int128 = __int128;

// The bits of an element, or of a complex element's real part.
int real_bits(const DTypeInfo& info) {
  if (info.kind == DTypeKind::text) fail(ErrorCode::invalid_argument, info.name, " values are not numbers");
  return info.kind == DTypeKind::complex ? info.bits / 2 : info.bits;
}

std::optional<Int128> whole(const Number& number) {
  const double* real = std::get_if<double>(&number.value);
  if (real != nullptr && (std::trunc(*real) != *real || std::abs(*real) > 0x1p64)) return std::nullopt;
  return std::visit([](auto value) { return static_cast<Int128>(value); }, number.value);
}

std::optional<std::uint64_t> encode(const DTypeInfo& info, const Number& number) {
  const int bits = real_bits(info);
  if (info.kind == DTypeKind::floating || info.kind == DTypeKind::complex) {
    const double value = number.as_double();
    if (bits == 64) return std::bit_cast<std::uint64_t>(value);
    if (bits < 32) return encode_small_float(info.dtype, value);
    const auto narrow = std::visit([](auto exact) { return static_cast<float>(exact); }, number.value);
    if (std::isinf(narrow) && !std::isinf(value)) return std::nullopt;
    return std::bit_cast<std::uint32_t>(narrow);
  }
  const Int128 count = Int128{1} << (info.kind == DTypeKind::boolean ? 1 : bits);
  const Int128 lowest = info.kind == DTypeKind::signed_integer ? -count / 2 : 0;
  const std::optional<Int128> value = whole(number);
  if (!value || *value < lowest || *value >= lowest + count) return std::nullopt;
  return static_cast<std::uint64_t>(*value);
}

}  // namespace

double Number::as_double() const {
  return std::visit([](auto number) { return static_cast<double>(number); }, value);
}

std::ostream& operator<<(std::ostream& out, const Number& number) {
  std::array<char, 32> digits{};
  char* first = digits.data();
  char* end = std::visit([&](auto x) { return std::to_chars(first, first + digits.size(), x).ptr; }, number.value);
  return out << std::string_view(first, end);
}

Number read_number(DType dtype, const std::byte* array, std::int64_t index) {
  const DTypeInfo& info = dtype_info(dtype);
  const int bits = real_bits(info);
  std::uint64_t raw = bits == 4 ? load_nibble(array, index) : 0;
  std::memcpy(&raw, array + index * (info.bits / 8), bits / 8);
  switch (info.kind) {
    case DTypeKind::boolean:
      return raw != 0;
    case DTypeKind::unsigned_integer:
      return raw;
    case DTypeKind::signed_integer:
      return static_cast<std::int64_t>(raw << (64 - bits)) >> (64 - bits);
    default:
      if (bits == 64) return std::bit_cast<double>(raw);
      if (bits == 32) return std::bit_cast<float>(static_cast<std::uint32_t>(raw));
      return decode_small_float(dtype, static_cast<std::uint32_t>(raw));
  }
}

bool write_number(DType dtype, std::byte* array, std::int64_t index, const Number& number) {
  const DTypeInfo& info = dtype_info(dtype);
  const std::optional<std::uint64_t> raw = encode(info, number);
  if (!raw) return false;
  if (info.bits == 4) {
    store_nibble(array, index, static_cast<unsigned>(*raw));
  } else {
    const std::array<std::uint64_t, 2> with_zero_imaginary_part{*raw, 0};
    std::memcpy(array + index * (info.bits / 8), with_zero_imaginary_part.data(), info.bits / 8);
  }
  return true;
}

}  // namespace stoker
