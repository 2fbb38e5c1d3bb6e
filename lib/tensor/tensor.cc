#include "stoker/tensor.h"

#include <cstring>
#include <utility>
#include <vector>

#include "lib/tensor/bits.h"
#include "lib/tensor/message.h"
#include "lib/tensor/value_layout.h"

namespace stoker {
namespace {

Tensor allocate(DType dtype, Shape shape, std::size_t size) {
  Blob memory = Blob::allocate(size);
  const std::span bytes(static_cast<std::byte*>(memory.raw()), size);
  return {dtype, std::move(shape), bytes, std::move(memory)};
}

// `shape.size()` elements from element `first` on.
Tensor elements(const Tensor& tensor, std::int64_t first, Shape shape) {
  const DType dtype = tensor.dtype();
  const std::int64_t count = shape.size();
  if (is_text(dtype)) {
    std::vector<std::string_view> texts(count);
    for (std::int64_t i = 0; i < count; ++i) texts[i] = tensor.text(first + i);
    return Tensor::of_texts(texts, std::move(shape), dtype);
  }
  const int bits = dtype_info(dtype).bits;
  if (bits == 4 && (first % 2 != 0 || count % 2 != 0)) {
    Tensor copy = Tensor::zeros(dtype, std::move(shape));
    copy_nibbles(tensor.bytes().data(), first, copy.mutable_bytes().data(), 0, count);
    return copy;
  }
  const auto part = [&](auto bytes) {
    return Tensor(dtype, std::move(shape), bytes.subspan(first * bits / 8, count * bits / 8), tensor.owner());
  };
  return tensor.writable() ? part(tensor.mutable_bytes()) : part(tensor.bytes());
}

void check_slice(const Shape& shape, std::int64_t first, std::int64_t count) {
  if (first < 0 || count < 0 || first > shape[0] || count > shape[0] - first) {
    fail(ErrorCode::out_of_range, count, " slices from ", first, " on do not lie within the shape ", shape);
  }
}

}  // namespace

Tensor::Tensor(DType dtype, Shape shape, std::shared_ptr<const DeferredBytes> bytes)
    : dtype_(dtype), shape_(std::move(shape)), deferred_(bytes.get()), owner_(std::move(bytes)) {}

Tensor Tensor::uninitialized(DType dtype, Shape shape) {
  const std::uint64_t size = byte_size(dtype, shape);
  Tensor tensor = allocate(dtype, std::move(shape), size);
  if (size > 0) tensor.mutable_bytes().back() = std::byte{0};  // It may have half a byte to spare.
  return tensor;
}

Tensor Tensor::zeros(DType dtype, Shape shape) {
  Tensor tensor = uninitialized(dtype, std::move(shape));
  std::memset(tensor.mutable_bytes().data(), 0, tensor.bytes().size());
  return tensor;
}

Tensor Tensor::of_text(std::string_view text, DType dtype) { return of_texts({&text, 1}, {}, dtype); }

Tensor Tensor::of_texts(std::span<const std::string_view> texts, Shape shape, DType dtype) {
  if (!is_text(dtype) || shape.size() != std::ssize(texts)) {
    fail(ErrorCode::mismatch, texts.size(), " texts do not make a tensor of ", type_name(dtype, shape));
  }
  const std::size_t table = texts.empty() ? 0 : (texts.size() - 1) * sizeof(std::uint64_t);
  std::size_t size = table;
  for (const std::string_view text : texts) size += text.size();
  Tensor tensor = allocate(dtype, std::move(shape), size);
  std::byte* out = tensor.mutable_bytes().data();
  std::uint64_t start = 0;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    if (i > 0) store(out + (i - 1) * sizeof start, start);
    start += texts[i].copy(reinterpret_cast<char*>(out + table + start), texts[i].size());
  }
  return tensor;
}

std::span<std::byte> Tensor::mutable_bytes() const {
  if (!writable_) fail(ErrorCode::invalid_argument, "the tensor is read-only. Write to a clone() of it.");
  return {const_cast<std::byte*>(bytes_.data()), bytes_.size()};
}

std::span<const std::byte> Tensor::typed_bytes(DType dtype, std::size_t alignment) const {
  if (dtype != dtype_) fail(ErrorCode::mismatch, "the tensor is ", dtype_, ", not ", dtype);
  const auto all = bytes();
  if ((reinterpret_cast<std::uintptr_t>(all.data()) & (alignment - 1)) != 0) {
    fail(ErrorCode::invalid_argument, "the tensor's bytes are not aligned for ", dtype, ". Read a clone() of it.");
  }
  return all;
}

void Tensor::expect_bytes_to_fit() const { check_byte_size(dtype_, shape_, bytes_.size()); }

void Tensor::expect_one_element() const {
  if (size() != 1) fail(ErrorCode::mismatch, "a tensor of shape ", shape_, " is not a single element");
}

std::string_view Tensor::text(std::int64_t index) const {
  if (!is_text(dtype_)) fail(ErrorCode::mismatch, "the tensor is ", dtype_, ", not string or bytes");
  const std::int64_t count = size();
  if (index < 0 || index >= count) fail(ErrorCode::out_of_range, "the shape ", shape_, " has no element ", index);
  return text_element(bytes(), count, index);
}

Tensor Tensor::operator[](std::int64_t index) const {
  check_slice(shape_, index, 1);
  const Shape inner = shape_.unstacked();
  return elements(*this, index * inner.size(), inner);
}

Tensor Tensor::slice(std::int64_t first, std::int64_t count) const {
  check_slice(shape_, first, count);
  const Shape inner = shape_.unstacked();
  return elements(*this, first * inner.size(), inner.stacked(count));
}

Tensor Tensor::reshape(Shape shape) const {
  if (shape.size() != size()) fail(ErrorCode::mismatch, "cannot reshape ", shape_, " to ", shape);
  Tensor reshaped = *this;
  reshaped.shape_ = std::move(shape);
  return reshaped;
}

Tensor Tensor::clone() const {
  if (!defined()) return {};
  Tensor copy = allocate(dtype_, shape_, bytes().size());
  std::ranges::copy(bytes(), copy.mutable_bytes().begin());
  return copy;
}

bool operator==(const Tensor& a, const Tensor& b) {
  if (a.dtype_ != b.dtype_ || a.shape_ != b.shape_) return false;
  if (!a.defined()) return true;
  const auto x = a.bytes();
  const auto y = b.bytes();
  if (x.size() != y.size()) return false;
  const bool spare_nibble = dtype_info(a.dtype_).bits == 4 && a.size() % 2 != 0;
  if (spare_nibble && load_nibble(&x.back(), 0) != load_nibble(&y.back(), 0)) return false;
  return x.empty() || x.data() == y.data() ||
         std::memcmp(x.data(), y.data(), x.size() - std::size_t{spare_nibble}) == 0;
}

}  // namespace stoker
