#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "stoker/dtype.h"
#include "stoker/shape.h"

// How one value's elements lie in its bytes; see Tensor.
namespace stoker {

// Such as "int32[3]", or "int32" for a scalar.
std::string type_name(DType dtype, const Shape& shape);

// Throws unless `size` bytes can be a value of this type.
void check_byte_size(DType dtype, const Shape& shape, std::uint64_t size);

// Element `index` of a text value of `count` elements. Throws if its offsets are out of bounds.
std::string_view text_element(std::span<const std::byte> bytes, std::int64_t count, std::int64_t index);

// Widens `shape` to cover `dims`, which has the same rank.
void free_differing_dims(Shape& shape, std::span<const std::int64_t> dims);

// Whether slices of this shape lie in a stacked tensor just as they do in a column.
bool slices_are_rows(DType dtype, const Shape& slice);

}  // namespace stoker
