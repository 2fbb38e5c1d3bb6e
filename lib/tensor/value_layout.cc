#include "lib/tensor/value_layout.h"

#include "lib/tensor/bits.h"
#include "lib/tensor/message.h"
#include "stoker/limits.h"

namespace stoker {

std::string type_name(DType dtype, const Shape& shape) {
  return shape.rank() == 0 ? message(dtype) : message(dtype, shape);
}

void check_byte_size(DType dtype, const Shape& shape, std::uint64_t size) {
  if (!is_text(dtype)) {
    const std::uint64_t needed = byte_size(dtype, shape);
    if (size != needed) fail(ErrorCode::mismatch, type_name(dtype, shape), " takes ", needed, " bytes, not ", size);
    return;
  }
  if (size > kMaxTensorBytes) fail(ErrorCode::limit, "a tensor may have at most ", kMaxTensorBytes, " bytes");
  const std::uint64_t count = shape.size();
  if (count == 0 ? size != 0 : count - 1 > size / sizeof(std::uint64_t)) {
    fail(ErrorCode::mismatch, type_name(dtype, shape), " cannot lie in ", size, " bytes");
  }
}

std::string_view text_element(std::span<const std::byte> bytes, std::int64_t count, std::int64_t index) {
  const auto texts = bytes.subspan((count - 1) * sizeof(std::uint64_t));
  const auto start = [&](std::int64_t i) -> std::uint64_t {
    if (i == 0) return 0;
    return i == count ? texts.size() : load<std::uint64_t>(&bytes[(i - 1) * sizeof(std::uint64_t)]);
  };
  const std::uint64_t first = start(index);
  const std::uint64_t end = start(index + 1);
  if (first > end || end > texts.size()) fail(ErrorCode::corrupt, "text element ", index, " lies outside its tensor");
  return {reinterpret_cast<const char*>(texts.data()) + first, end - first};
}

bool slices_are_rows(DType dtype, const Shape& slice) {
  return !is_text(dtype) && slice.is_fixed() && (dtype_info(dtype).bits != 4 || slice.size() % 2 == 0);
}

void free_differing_dims(Shape& shape, std::span<const std::int64_t> dims) {
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    if (shape.dims()[axis] != dims[axis]) shape.set(axis, kFree);
  }
}

}  // namespace stoker
