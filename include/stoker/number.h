#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <variant>

#include "stoker/dtype.h"

namespace stoker {

// One real value of any dtype, held exactly.
struct Number {
  Number() = default;
  template <std::signed_integral T>
  Number(T number) : value(std::int64_t{number}) {}
  template <std::unsigned_integral T>
  Number(T number) : value(std::uint64_t{number}) {}
  Number(double number) : value(number) {}

  double as_double() const;

  std::variant<std::int64_t, std::uint64_t, double> value;
};

std::ostream& operator<<(std::ostream& out, const Number& number);

// Element `index` of an array, which need not be aligned. Of a complex element, the real part.
Number read_number(DType dtype, const std::byte* array, std::int64_t index);

// Sets element `index`, or returns false if the dtype cannot hold the number. Integer dtypes take
// only exact values. Floating ones round to nearest even, and refuse what would overflow.
[[nodiscard]] bool write_number(DType dtype, std::byte* array, std::int64_t index, const Number& number);

}  // namespace stoker
