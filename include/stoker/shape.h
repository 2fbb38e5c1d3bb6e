#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "stoker/dtype.h"

namespace stoker {

// In a Field's shape, a dimension that varies from row to row. It prints as "?".
inline constexpr std::int64_t kFree = -1;

// A list of dimensions; none means a scalar. Up to six take no allocation.
// The counterpart of caffe::BlobShape.
class Shape {
 public:
  Shape() = default;
  Shape(std::initializer_list<std::int64_t> dims) : Shape(std::span(dims.begin(), dims.size())) {}
  explicit Shape(std::span<const std::int64_t> dims) {
    for (const std::int64_t dim : dims) push_back(dim);
  }

  std::size_t rank() const { return spilled_.empty() ? small_rank_ : spilled_.size(); }
  std::span<const std::int64_t> dims() const { return {begin(), rank()}; }
  const std::int64_t* begin() const { return spilled_.empty() ? small_.data() : spilled_.data(); }
  const std::int64_t* end() const { return begin() + rank(); }
  std::int64_t operator[](std::size_t axis) const;

  void set(std::size_t axis, std::int64_t dim);
  void push_back(std::int64_t dim);
  void clear();
  void swap(Shape& other) noexcept;

  // The shape of `count` such tensors stacked, and of one slice along the first dimension.
  Shape stacked(std::int64_t count) const;
  Shape unstacked() const;

  bool is_fixed() const;
  // The number of elements. Throws if a dimension is free, or the product overflows.
  std::int64_t size() const;

  // BlobShape's wire format.
  std::string serialize() const;
  static Shape parse(std::string_view wire);

  friend bool operator==(const Shape& a, const Shape& b);

 private:
  std::array<std::int64_t, 6> small_{};
  std::size_t small_rank_ = 0;
  std::vector<std::int64_t> spilled_;
};

std::ostream& operator<<(std::ostream& out, const Shape& shape);

// The bytes that such a tensor takes. Throws past kMaxTensorBytes, and for string and bytes.
std::uint64_t byte_size(DType dtype, const Shape& shape);

}  // namespace stoker

// As a range, a shape has rank() entries. The standard library would otherwise take size() for that.
template <>
inline constexpr bool std::ranges::disable_sized_range<stoker::Shape> = true;
