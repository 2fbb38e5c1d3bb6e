#include "stoker/column.h"

#include <algorithm>
#include <functional>

#include "lib/tensor/message.h"
#include "lib/tensor/value_layout.h"

namespace stoker {
namespace {

Shape slice_shape(const Tensor& tensor) {
  if (!tensor.defined() || tensor.shape().rank() == 0) {
    fail(ErrorCode::mismatch, "a scalar has no first dimension to take rows from");
  }
  return tensor.shape().unstacked();
}

}  // namespace

Column::Column(DType dtype, Shape shape) : dtype_(dtype_info(dtype).dtype), shape_(std::move(shape)) {}

Column& Column::operator=(Column&& other) noexcept {
  dtype_ = std::exchange(other.dtype_, {});
  shape_ = std::exchange(other.shape_, {});
  size_ = std::exchange(other.size_, 0);
  absent_count_ = std::exchange(other.absent_count_, 0);
  stride_ = std::exchange(other.stride_, 0);
  ends_ = std::exchange(other.ends_, {});
  present_ = std::exchange(other.present_, {});
  dims_ = std::exchange(other.dims_, {});
  owned_ = std::move(other.owned_);
  shared_ = std::move(other.shared_);
  return *this;
}

Column Column::stacked(const Tensor& rows) {
  const Shape shape = slice_shape(rows);
  const std::int64_t count = rows.shape()[0];
  Column column(rows.dtype(), shape);
  if (shape.size() == 0) {
    column.add_rows(rows.dtype(), shape.dims(), 0, count);  // A few bytes of a file can claim billions of these.
  } else if (slices_are_rows(rows.dtype(), shape)) {
    column.add_rows(rows.dtype(), shape.dims(), byte_size(rows.dtype(), shape), count);
    column.shared_ = rows;
  } else {
    for (std::int64_t row = 0; row < count; ++row) column.push_back(rows[row]);
  }
  return column;
}

Column Column::ragged(const Tensor& values, std::span<const std::int64_t> offsets) {
  const Shape inner = slice_shape(values);
  if (offsets.empty() || offsets.front() < 0 || offsets.back() > values.shape()[0] ||
      !std::ranges::is_sorted(offsets)) {
    fail(ErrorCode::mismatch, "the offsets of ragged rows must rise, and lie between 0 and ", values.shape()[0]);
  }
  Shape shape = inner.stacked(kFree);
  Column column(values.dtype(), shape);
  const bool shared = slices_are_rows(values.dtype(), inner);
  const std::uint64_t unit = shared ? byte_size(values.dtype(), inner) : 0;
  for (std::size_t row = 0; row + 1 < offsets.size(); ++row) {
    const std::int64_t length = offsets[row + 1] - offsets[row];
    shape.set(0, length);
    if (shared) {
      column.add_rows(values.dtype(), shape.dims(), length * unit, 1);
    } else {
      column.push_back(values.slice(offsets[row], length));
    }
  }
  if (shared) column.shared_ = values.slice(offsets.front(), offsets.back() - offsets.front());
  return column;
}

Tensor Column::operator[](std::int64_t row) const {
  if (row < 0 || row >= size_) fail(ErrorCode::out_of_range, "there is no row ", row, " among ", size_);
  return present(row) ? Tensor(dtype_, Shape(dims(row)), bytes(row)) : Tensor();
}

void Column::push_back(const Tensor& value) {
  if (value.defined()) {
    push_back(value.dtype(), value.shape(), value.bytes());
  } else {
    push_absent();
  }
}

void Column::push_back(DType dtype, const Shape& shape, std::span<const std::byte> bytes) {
  // Making room may move or free the column's own bytes.
  std::vector<std::byte> copy;
  if (const auto own = this->bytes();
      std::greater_equal()(bytes.data(), own.data()) && std::less()(bytes.data(), own.data() + own.size())) {
    copy.assign_range(bytes);
    bytes = copy;
  }
  const std::span<std::byte> row = emplace_back(dtype, shape, bytes.size());
  std::ranges::copy(bytes, row.begin());
  if (dtype_info(dtype).bits == 4 && shape.size() % 2 != 0) row.back() &= std::byte{15};  // Equal values, equal bytes.
}

std::span<std::byte> Column::emplace_back(DType dtype, const Shape& shape, std::size_t size) {
  const bool like_the_others = size_ > 0 && uniform() && dtype == dtype_ && size == stride_ && shape == shape_;
  if (like_the_others) {
    ++size_;
  } else {
    check_byte_size(dtype, shape, size);
    add_rows(dtype, shape.dims(), size, 1);
  }
  return own().extend(size);
}

void Column::push_absent(std::int64_t count) {
  if (count <= 0) return;
  const std::uint64_t end = offset(size_);
  list_rows();
  size_ += count;
  absent_count_ += count;
  ends_.resize(size_, end);
  present_.resize(size_, false);
  if (!dims_.empty()) dims_.resize(size_ * shape_.rank());
}

void Column::append(const Column& other, std::int64_t first, std::int64_t count) {
  if (first < 0 || count < 0 || count > other.size_ - first) {
    fail(ErrorCode::out_of_range, count, " rows from ", first, " on do not lie among ", other.size_);
  }
  if (&other == this) return append(Column(other), first, count);
  if (other.uniform()) {
    add_rows(other.dtype_, other.shape_.dims(), other.stride_, count);
  } else {
    if (other.typed()) add_rows(other.dtype_, other.shape_.dims(), 0, 0);  // Fails before anything is added.
    for (std::int64_t row = first; row < first + count; ++row) {
      if (other.present(row)) {
        add_rows(other.dtype_, other.dims(row), other.offset(row + 1) - other.offset(row), 1);
      } else {
        push_absent();
      }
    }
  }
  own().append(other.bytes().subspan(other.offset(first), other.offset(first + count) - other.offset(first)));
}

void Column::clear() {
  dtype_ = {};
  shape_.clear();
  size_ = 0;
  absent_count_ = 0;
  stride_ = 0;
  ends_.clear();
  present_.clear();
  dims_.clear();
  owned_.truncate(0);
  shared_ = {};
}

void Column::add_rows(DType dtype, std::span<const std::int64_t> dims, std::size_t row_bytes, std::int64_t count) {
  if (typed() && dtype != DType{} && (dtype != dtype_ || dims.size() != shape_.rank())) {
    fail(ErrorCode::mismatch, "a value of ", type_name(dtype, Shape(dims)), " cannot follow those of ",
         type_name(dtype_, shape_));
  }
  if (count == 0) return;
  if (size_ == absent_count_) {
    dtype_ = dtype;
    shape_ = Shape(dims);
    stride_ = row_bytes;
  }
  const bool same_dims = dims_.empty() && std::ranges::equal(dims, shape_);
  if (!uniform() || !same_dims || row_bytes != stride_) {
    std::uint64_t end = offset(size_);
    list_rows();
    if (!same_dims) {
      while (dims_.size() < size_ * dims.size()) dims_.append_range(shape_);
      free_differing_dims(shape_, dims);
    }
    for (std::int64_t i = 0; i < count; ++i) {
      ends_.push_back(end += row_bytes);
      present_.push_back(true);
      if (!same_dims) dims_.append_range(dims);
    }
  }
  size_ += count;
}

void Column::list_rows() {
  if (!uniform()) return;
  for (std::int64_t row = 1; row <= size_; ++row) ends_.push_back(row * stride_);
  present_.assign(size_, true);
}

ByteBuffer& Column::own() {
  if (shared_.defined()) owned_.append(std::exchange(shared_, {}).bytes());
  return owned_;
}

}  // namespace stoker
