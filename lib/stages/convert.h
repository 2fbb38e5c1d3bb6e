#pragma once

#include <cstddef>
#include <cstdint>

#include "stoker/dtype.h"

namespace stoker {

// Converts `count` elements by the rules of write_number, and throws for the first that does not fit.
// The arrays need not be aligned, and must not overlap.
void convert(DType from, const std::byte* in, DType to, std::byte* out, std::int64_t count);

}  // namespace stoker
