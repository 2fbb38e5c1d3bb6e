#pragma once

#include <cstddef>
#include <span>

#include "stoker/dtype.h"

// The 8-bit floats, converted through tables of what small_float.h gives.
namespace stoker {

bool is_byte_float(DType dtype);
void decode_byte_floats(DType dtype, const std::byte* in, std::span<double> out);
// False if a value does not fit.
bool encode_byte_floats(std::span<const double> in, DType dtype, std::byte* out);

}  // namespace stoker
