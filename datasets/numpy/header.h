#pragma once

#include <string>
#include <string_view>

#include "datasets/array/layout.h"

namespace stoker {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

// Leaves the stream at the first item.
ArrayLayout read_npy_header(Stream& stream);

// The header of an array in C order, whose members are little-endian and follow each other without gaps.
std::string npy_header(const ArrayLayout& layout);

bool numpy_has(DType dtype);

}  // namespace stoker
