#pragma once

#include <cstdint>
#include <optional>

#include "stoker/dtype.h"

// The floating dtypes of 16 bits and fewer. C++ has types for only two of them, and those overflow silently.
namespace stoker {

double decode_small_float(DType dtype, std::uint32_t bits);

// Rounds to nearest even. Nothing if that overflows, or the dtype has no such infinity, NaN or sign.
std::optional<std::uint32_t> encode_small_float(DType dtype, double value);

}  // namespace stoker
