#include "stoker/shape.h"

#include <algorithm>
#include <ostream>
#include <utility>

#include "lib/tensor/message.h"
#include "stoker/limits.h"

namespace stoker {
namespace {

void check_axis(const Shape& shape, std::size_t axis) {
  if (axis >= shape.rank()) fail(ErrorCode::out_of_range, "the shape ", shape, " has no axis ", axis);
}

void check_dim(std::int64_t dim) {
  if (dim < kFree) fail(ErrorCode::invalid_argument, "the dimension ", dim, " is negative");
}

}  // namespace

std::int64_t Shape::operator[](std::size_t axis) const {
  check_axis(*this, axis);
  return begin()[axis];
}

void Shape::set(std::size_t axis, std::int64_t dim) {
  check_axis(*this, axis);
  check_dim(dim);
  (spilled_.empty() ? small_[axis] : spilled_[axis]) = dim;
}

void Shape::push_back(std::int64_t dim) {
  check_dim(dim);
  if (small_rank_ < small_.size()) {
    small_[small_rank_++] = dim;
    return;
  }
  if (rank() == kMaxRank) fail(ErrorCode::limit, "a shape may have at most ", kMaxRank, " dimensions");
  if (spilled_.empty()) spilled_.assign(small_.begin(), small_.end());
  spilled_.push_back(dim);
}

void Shape::clear() {
  small_rank_ = 0;
  spilled_.clear();
}

void Shape::swap(Shape& other) noexcept { std::swap(*this, other); }

Shape Shape::stacked(std::int64_t count) const {
  Shape shape{count};
  for (const std::int64_t dim : *this) shape.push_back(dim);
  return shape;
}

Shape Shape::unstacked() const {
  check_axis(*this, 0);
  return Shape(dims().subspan(1));
}

bool Shape::is_fixed() const { return std::find(begin(), end(), kFree) == end(); }

std::int64_t Shape::size() const {
  // The other dimensions of an empty tensor must not overflow either, since they become strides.
  std::int64_t product = 1;
  bool empty = false;
  for (const std::int64_t dim : *this) {
    if (dim == kFree) fail(ErrorCode::invalid_argument, "the shape ", *this, " has a free dimension, so no size");
    empty = empty || dim == 0;
    if (dim != 0 && __builtin_mul_overflow(product, dim, &product)) {
      fail(ErrorCode::limit, "the size of the shape ", *this, " overflows 64 bits");
    }
  }
  return empty ? 0 : product;
}

bool operator==(const Shape& a, const Shape& b) { return std::equal(a.begin(), a.end(), b.begin(), b.end()); }

std::ostream& operator<<(std::ostream& out, const Shape& shape) {
  out << '[';
  const char* separator = "";
  for (const std::int64_t dim : shape) {
    out << std::exchange(separator, ",") << (dim == kFree ? "?" : std::to_string(dim));
  }
  return out << ']';
}

std::uint64_t byte_size(DType dtype, const Shape& shape) {
  const std::uint64_t bits = dtype_info(dtype).bits;
  if (bits == 0) fail(ErrorCode::invalid_argument, "the size of a ", dtype, " tensor depends on its values");
  const std::uint64_t count = shape.size();
  if (count > kMaxTensorBytes * 8 || count * bits > kMaxTensorBytes * 8) {
    fail(ErrorCode::limit, dtype, shape, " is past the limit of ", kMaxTensorBytes, " bytes a tensor");
  }
  return (count * bits + 7) / 8;
}

}  // namespace stoker
