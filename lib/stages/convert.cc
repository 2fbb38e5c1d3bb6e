#include "lib/stages/convert.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "lib/stages/byte_floats.h"
#include "lib/stages/half.h"
#include "lib/tensor/bits.h"
#include "lib/tensor/message.h"
#include "lib/tensor/vectorized.h"
#include "stoker/number.h"
#include "stoker/shape.h"

namespace stoker {
namespace {

template <typename T>
concept Half = std::same_as<T, Float16> || std::same_as<T, Bfloat16>;

// Any byte but 0 is true.
struct Truth {
  std::uint8_t byte;
};

// Rounds towards zero, and then sets the last bit if that lost any. Rounding such a value again, to at least two bits
// fewer, gives what rounding once would.
float rounded_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  const std::uint32_t cut = std::bit_cast<std::uint32_t>(nearest) - unsigned{std::abs(nearest) > std::abs(value)};
  return std::bit_cast<float>(cut | unsigned{nearest != value});
}

// NOLINTBEGIN(bugprone-signed-char-misuse): int8 is a number.
template <typename To, typename From>
To converted(From value, unsigned& misfits) {
  if constexpr (std::same_as<From, Truth>) {
    return converted<To>(std::uint8_t{value.byte != 0}, misfits);
  } else if constexpr (Half<From>) {
    return converted<To>(static_cast<float>(value), misfits);
  } else if constexpr (Half<To>) {
    constexpr bool kFitsFloat = std::numeric_limits<From>::digits <= std::numeric_limits<float>::digits;
    const float real = kFitsFloat ? static_cast<float>(value) : rounded_to_odd(static_cast<double>(value));
    misfits |=
        unsigned{std::abs(real) >= To::kOverflow} & unsigned{std::abs(real) <= std::numeric_limits<float>::max()};
    return To::nearest(real);
  } else if constexpr (std::same_as<To, bool>) {
    misfits |= unsigned{value != 0} & unsigned{value != 1};
    return value != 0;
  } else if constexpr (std::integral<To> && std::floating_point<From>) {
    constexpr From kEnd = From{2} * static_cast<From>(To{1} << (std::numeric_limits<To>::digits - 1));
    const bool is_inside = value >= static_cast<From>(std::numeric_limits<To>::min()) && value < kEnd;
    const auto result = static_cast<To>(is_inside ? value : 0);
    misfits |= unsigned{static_cast<From>(result) != value};
    return result;
  } else {
    const auto result = static_cast<To>(value);
    if constexpr (std::integral<To>) {
      misfits |= unsigned{static_cast<From>(result) != value} | unsigned{(result < To{}) != (value < From{})};
    } else if constexpr (std::floating_point<From> && sizeof(To) < sizeof(From)) {
      misfits |= unsigned{std::abs(result) > std::numeric_limits<To>::max()} &
                 unsigned{std::abs(value) <= std::numeric_limits<From>::max()};
    }
    return result;
  }
}
// NOLINTEND(bugprone-signed-char-misuse)

template <typename From, typename To>
bool convert_all(const std::byte* __restrict in, std::byte* __restrict out, std::int64_t count) {
  unsigned misfits = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    store(out + i * sizeof(To), converted<To>(load<From>(in + i * sizeof(From)), misfits));
  }
  return misfits == 0;
}

// Calls `use` with a value of the dtype, if it is one that batches commonly have.
template <typename Use>
bool with_common_type(DType dtype, const Use& use) {
  const auto one_of = [&]<typename... T>(T... value) { return ((dtype == dtype_of<T>() && use(value)) || ...); };
  if (dtype == DType::float16) return use(Float16{});
  if (dtype == DType::bfloat16) return use(Bfloat16{});
  return one_of(std::uint8_t{}, std::int8_t{}, std::uint16_t{}, std::int16_t{}, std::uint32_t{}, std::int32_t{},
                std::uint64_t{}, std::int64_t{}, float{}, double{});
}

// These three are false if there is no loop for the pair, or a value does not fit.

bool convert_directly(DType from, const std::byte* in, DType to, std::byte* out, std::int64_t count) {
  if (from == to) {
    std::memcpy(out, in, byte_size(to, {count}));
    return true;
  }
  const auto from_type = [&]<typename From>(From) {
    const auto loop = [&]<typename To>(To) {
      if constexpr (std::same_as<From, To>) {
        return false;
      } else {
        return vectorized([=] { return convert_all<From, To>(in, out, count); });
      }
    };
    return to == DType::boolean ? loop(bool{}) : with_common_type(to, loop);
  };
  return from == DType::boolean ? from_type(Truth{}) : with_common_type(from, from_type);
}

// Doubles hold every value that a float of one byte does.
bool convert_through_doubles(DType from, const std::byte* in, DType to, std::byte* out, std::int64_t count) {
  constexpr std::int64_t kBlock = 1024;
  std::array<double, kBlock> wide;
  const auto wide_bytes = std::as_writable_bytes(std::span(wide));
  const std::int64_t from_size = dtype_info(from).bits / 8;
  const std::int64_t to_size = dtype_info(to).bits / 8;
  for (std::int64_t done = 0; done < count; done += kBlock, in += kBlock * from_size, out += kBlock * to_size) {
    const std::span some = std::span(wide).first(std::min(kBlock, count - done));
    if (is_byte_float(from)) {
      decode_byte_floats(from, in, some);
    } else if (!convert_directly(from, in, DType::float64, wide_bytes.data(), std::ssize(some))) {
      return false;
    }
    if (is_byte_float(to) ? !encode_byte_floats(some, to, out)
                          : !convert_directly(DType::float64, wide_bytes.data(), to, out, std::ssize(some))) {
      return false;
    }
  }
  return true;
}

bool convert_quickly(DType from, const std::byte* in, DType to, std::byte* out, std::int64_t count) {
  const bool is_direct = from == to || !(is_byte_float(from) || is_byte_float(to));
  return is_direct ? convert_directly(from, in, to, out, count) : convert_through_doubles(from, in, to, out, count);
}

// Whether the floating dtype `to` surely holds each of these integers.
bool are_all_exact(DType from, const std::byte* in, DType to, std::int64_t count) {
  return !is_byte_float(to) && with_common_type(from, [&]<typename From>(From) {
    if constexpr (std::integral<From>) {
      const std::int64_t limit = std::int64_t{1} << (to == DType::float64 ? 53 : to == DType::float32 ? 24 : 8);
      unsigned doubtful = 0;
      for (std::int64_t i = 0; i < count; ++i) {
        const auto value = load<From>(in + i * sizeof(From));
        doubtful |= unsigned{std::cmp_greater(value, limit)} | unsigned{std::cmp_less(value, -limit)};
      }
      return doubtful == 0;
    } else {
      return false;
    }
  });
}

long double exactly(const Number& number) {
  return std::visit([](auto value) { return static_cast<long double>(value); }, number.value);
}

std::optional<Number> first_misfit(DType from, const std::byte* in, DType to, std::byte* out, std::int64_t count,
                                   bool keep_integers) {
  const bool complex = dtype_info(from).kind == DTypeKind::complex;
  if (is_text(from) || is_text(to) || (complex && dtype_info(to).kind != DTypeKind::complex)) {
    fail(ErrorCode::mismatch, from, " cannot be cast to ", to);
  }
  if (count == 0) return std::nullopt;
  if (complex) {
    from = from == DType::complex64 ? DType::float32 : DType::float64;
    to = to == DType::complex64 ? DType::float32 : DType::float64;
    count *= 2;
  }
  const auto is_real = [](DType dtype) {
    return dtype_info(dtype).kind == DTypeKind::floating || dtype_info(dtype).kind == DTypeKind::complex;
  };
  const bool must_be_exact = keep_integers && !is_real(from) && is_real(to);
  if ((!must_be_exact || are_all_exact(from, in, to, count)) && convert_quickly(from, in, to, out, count))
    return std::nullopt;
  out[byte_size(to, {count}) - 1] = std::byte{0};  // It may have half a byte to spare.
  for (std::int64_t i = 0; i < count; ++i) {
    const Number number = read_number(from, in, i);
    if (!write_number(to, out, i, number) || (must_be_exact && exactly(read_number(to, out, i)) != exactly(number)))
      return number;
  }
  return std::nullopt;
}

}  // namespace

void convert(DType from, const std::byte* in, DType to, std::byte* out, std::int64_t count) {
  if (const std::optional<Number> misfit = first_misfit(from, in, to, out, count, false))
    fail(ErrorCode::mismatch, "the value ", *misfit, " does not fit ", to);
}

std::optional<Number> convert_keeping_integers(DType from, const std::byte* in, DType to, std::byte* out,
                                               std::int64_t count) {
  return first_misfit(from, in, to, out, count, true);
}

}  // namespace stoker
