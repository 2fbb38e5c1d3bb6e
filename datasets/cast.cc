#include "datasets/cast.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <type_traits>
#include <utility>

#include "lib/tensor/bits.h"
#include "lib/tensor/message.h"
#include "stoker/number.h"

namespace stoker {
namespace {

// Calls `body` with a value of the dtype's C++ type, and returns false for one that has none.
template <typename Body>
bool with_native(DType dtype, Body body) {
  const auto each = [&]<typename... Types>(Types... values) {
    return ((dtype == dtype_of<Types>() && body(values)) || ...);
  };
  return each(std::uint8_t{}, std::int8_t{}, std::uint16_t{}, std::int16_t{}, std::uint32_t{}, std::int32_t{},
              std::int64_t{}, float{}, double{});
}

// True only for a value that surely fits.
template <typename To, typename From>
bool plainly_fits(From value) {
  if constexpr (std::is_floating_point_v<From>) {
    return sizeof(To) >= sizeof(From) || std::abs(value) <= std::numeric_limits<To>::max();
  } else if constexpr (std::is_floating_point_v<To>) {
    constexpr std::int64_t kExact = std::int64_t{1} << std::numeric_limits<To>::digits;
    return std::cmp_less_equal(value, kExact) && std::cmp_greater_equal(value, -kExact);
  } else {
    return std::in_range<To>(value);
  }
}

// The common casts, in loops that the compiler turns into vectors. False leaves the rest to `convert_each`.
bool convert_quickly(DType from, const std::byte* in, DType to, std::byte* out, std::int64_t count) {
  return with_native(from, [=]<typename From>(From) {
    return with_native(to, [=]<typename To>(To) {
      if constexpr (std::is_floating_point_v<From> && !std::is_floating_point_v<To>) {
        return false;
      } else {
        unsigned doubtful = 0;
        for (std::int64_t i = 0; i < count; ++i) {
          const auto value = load<From>(in + i * sizeof(From));
          doubtful |= plainly_fits<To>(value) ? 0 : 1;
          store(out + i * sizeof(To), static_cast<To>(value));
        }
        return doubtful == 0;
      }
    });
  });
}

long double exactly(const Number& number) {
  return std::visit([](auto value) { return static_cast<long double>(value); }, number.value);
}

void convert_each(DType from, const std::byte* in, DType to, std::byte* out, std::int64_t count, std::int64_t row) {
  if (dtype_info(from).kind == DTypeKind::complex) {
    const auto part = [](DType dtype) { return dtype == DType::complex64 ? DType::float32 : DType::float64; };
    return convert_each(part(from), in, part(to), out, 2 * count, row);
  }
  const bool may_round = dtype_info(from).kind == DTypeKind::floating;
  for (std::int64_t i = 0; i < count; ++i) {
    const Number number = read_number(from, in, i);
    if (!write_number(to, out, i, number) || (!may_round && exactly(read_number(to, out, i)) != exactly(number))) {
      throw RowError(row, message(number, " does not fit in ", to));
    }
  }
}

void cast_row(const Tensor& value, std::int64_t row, DType dtype, Column& out) {
  if (is_text(dtype)) {
    for (std::int64_t i = 0; dtype == DType::string && i < value.size(); ++i) {
      if (!is_utf8(value.text(i))) throw RowError(row, "the bytes are not UTF-8, so they do not fit in string");
    }
    return out.push_back(dtype, value.shape(), value.bytes());
  }
  const std::span<std::byte> bytes = out.emplace_back(dtype, value.shape(), byte_size(dtype, value.shape()));
  if (bytes.empty()) return;
  bytes.back() = std::byte{0};  // It may have half a byte to spare.
  if (!convert_quickly(value.dtype(), value.bytes().data(), dtype, bytes.data(), value.size())) {
    convert_each(value.dtype(), value.bytes().data(), dtype, bytes.data(), value.size(), row);
  }
}

}  // namespace

Column cast_column(const Column& column, DType dtype) {
  if (!column.typed() || column.dtype() == dtype) return column;
  const auto is_complex = [](DType each) { return dtype_info(each).kind == DTypeKind::complex; };
  const bool has_elements =
      !column.bytes().empty() || (is_text(column.dtype()) && column.absent_count() < column.size());
  if (has_elements &&
      (is_text(column.dtype()) != is_text(dtype) || (is_complex(column.dtype()) && !is_complex(dtype)))) {
    fail(ErrorCode::mismatch, column.dtype(), " cannot be cast to ", dtype);
  }
  if (column.uniform() && has_elements && !is_text(dtype)) {
    const Tensor all = Tensor::uninitialized(dtype, column.shape().stacked(column.size()));
    if (convert_quickly(column.dtype(), column.bytes().data(), dtype, all.mutable_bytes().data(), all.size())) {
      return Column::stacked(all);
    }
  }
  Column out(dtype, column.shape());
  for (std::int64_t row = 0; row < column.size(); ++row) {
    column.present(row) ? cast_row(column[row], row, dtype, out) : out.push_absent();
  }
  return out;
}

}  // namespace stoker
