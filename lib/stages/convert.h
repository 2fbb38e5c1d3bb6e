#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "stoker/dtype.h"
#include "stoker/number.h"

namespace stoker {

// Converts `count` elements by the rules of write_number, and throws for the first that does not fit.
// The arrays need not be aligned, and must not overlap.
void convert(DType from, const std::byte* in, DType to, std::byte* out, std::int64_t count);

// The same, but an integer that would be rounded does not fit either, and it returns the first that does not.
std::optional<Number> convert_keeping_integers(DType from, const std::byte* in, DType to, std::byte* out,
                                               std::int64_t count);

}  // namespace stoker
