#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <ranges>
#include <span>
#include <string_view>
#include <utility>

#include "stoker/blob.h"
#include "stoker/dtype.h"
#include "stoker/shape.h"

namespace stoker {

// Bytes that are checked or decoded when first used. `get` is safe to call from any thread.
class DeferredBytes {
 public:
  virtual ~DeferredBytes() = default;
  virtual std::span<const std::byte> get() const = 0;
};

// A contiguous, row-major, little-endian array. Copies share the bytes and keep them alive.
// A default-constructed tensor is undefined, and stands for a value that a row lacks.
//
// The bytes of a string or bytes tensor of n elements are the uint64 offsets at which elements
// 1 to n - 1 start, then the elements end to end. So those of a scalar are just its text.
class Tensor {
 public:
  Tensor() = default;
  // Over bytes that `owner` keeps alive; with an empty owner, the caller does. Throws unless they
  // fit the dtype and shape. The tensor is writable if the span is.
  Tensor(DType dtype, Shape shape, std::span<const std::byte> bytes, Blob owner = {})
      : dtype_(dtype), shape_(std::move(shape)), bytes_(bytes), owner_(std::move(owner)) {
    expect_bytes_to_fit();
  }
  Tensor(DType dtype, Shape shape, std::span<std::byte> bytes, Blob owner = {})
      : Tensor(dtype, std::move(shape), std::span<const std::byte>(bytes), std::move(owner)) {
    writable_ = true;
  }
  Tensor(DType dtype, Shape shape, std::shared_ptr<const DeferredBytes> bytes);
  Tensor(const Tensor&) = default;
  Tensor& operator=(const Tensor&) = default;
  // These leave `other` undefined.
  Tensor(Tensor&& other) noexcept { *this = std::move(other); }
  Tensor& operator=(Tensor&& other) noexcept {
    dtype_ = std::exchange(other.dtype_, {});
    writable_ = std::exchange(other.writable_, false);
    shape_ = std::exchange(other.shape_, {});
    bytes_ = std::exchange(other.bytes_, {});
    deferred_ = std::exchange(other.deferred_, nullptr);
    owner_ = std::move(other.owner_);
    return *this;
  }
  ~Tensor() = default;

  // These allocate, aligned to 64 bytes, and are writable.
  static Tensor uninitialized(DType dtype, Shape shape);
  static Tensor zeros(DType dtype, Shape shape);
  template <std::ranges::sized_range Values>
    requires Element<std::ranges::range_value_t<Values>>
  static Tensor of(const Values& values, const Shape& shape) {
    return of(values).reshape(shape);
  }
  template <std::ranges::sized_range Values>
    requires Element<std::ranges::range_value_t<Values>>
  static Tensor of(const Values& values) {
    using T = std::ranges::range_value_t<Values>;
    Tensor tensor = uninitialized(dtype_of<T>(), {std::ranges::ssize(values)});
    std::copy(std::ranges::begin(values), std::ranges::end(values), tensor.mutable_values<T>().begin());
    return tensor;
  }
  template <Element T>
  static Tensor of(std::initializer_list<T> values) {
    return of(std::span(values.begin(), values.size()));
  }
  template <Element T>
  static Tensor scalar(T value) {
    return of(std::span(&value, 1), {});
  }
  // `dtype` is string or bytes.
  static Tensor of_text(std::string_view text, DType dtype = DType::string);
  static Tensor of_texts(std::span<const std::string_view> texts, Shape shape, DType dtype = DType::string);

  bool defined() const { return dtype_ != DType{}; }
  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  std::int64_t size() const { return shape_.size(); }
  bool writable() const { return writable_; }
  const Blob& owner() const { return owner_; }

  // A span or a text lasts only as long as the tensor or a copy of it, so keep that in a variable.
  // For a tensor of a dataset's row, the first use checks the bytes, and throws if they are damaged.
  std::span<const std::byte> bytes() const { return deferred_ != nullptr ? deferred_->get() : bytes_; }
  std::span<std::byte> mutable_bytes() const;

  // Throw unless the dtype is T's and the bytes are aligned for it.
  template <Element T>
  std::span<const T> values() const {
    const auto all = typed_bytes(dtype_of<T>(), alignof(T));
    return {reinterpret_cast<const T*>(all.data()), all.size() / sizeof(T)};
  }
  template <Element T>
  std::span<T> mutable_values() const {
    return {reinterpret_cast<T*>(mutable_bytes().data()), values<T>().size()};
  }
  // The only element.
  template <Element T>
  T item() const {
    expect_one_element();
    return values<T>().front();
  }
  // Element `index`, in row-major order, of a string or bytes tensor.
  std::string_view text(std::int64_t index = 0) const;

  // Along the first dimension. These share the bytes, except for text, and for 4-bit slices that
  // do not start and end on a byte.
  Tensor operator[](std::int64_t index) const;
  Tensor slice(std::int64_t first, std::int64_t count) const;
  Tensor reshape(Shape shape) const;
  // A private, writable copy.
  Tensor clone() const;

  // The same dtype, shape and bits, so a NaN equals itself.
  friend bool operator==(const Tensor& a, const Tensor& b);

 private:
  std::span<const std::byte> typed_bytes(DType dtype, std::size_t alignment) const;
  void expect_bytes_to_fit() const;
  void expect_one_element() const;

  DType dtype_{};
  bool writable_ = false;
  Shape shape_;
  std::span<const std::byte> bytes_;
  const DeferredBytes* deferred_ = nullptr;
  Blob owner_;
};

// The type and the first few values, such as `int32[3] {1, 2, 3}`. Control characters are escaped.
std::ostream& operator<<(std::ostream& out, const Tensor& tensor);

}  // namespace stoker
