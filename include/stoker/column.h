#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "stoker/byte_buffer.h"
#include "stoker/tensor.h"

namespace stoker {

// The values of one field for consecutive rows, end to end in one buffer. It is the fast way to
// move many rows into a Writer or out of a Dataset: nothing is allocated for each row.
// The dtype and rank are those of the first value. Adding a value of another throws, and adds nothing.
class Column {
 public:
  Column() = default;
  // No rows yet, but a type. `shape` stands until a value is added, and may have free dimensions.
  Column(DType dtype, Shape shape);
  Column(const Column&) = default;
  Column& operator=(const Column&) = default;
  // These leave `other` empty, and ready for more rows.
  Column(Column&& other) noexcept { *this = std::move(other); }
  Column& operator=(Column&& other) noexcept;
  ~Column() = default;

  // One row for each slice along the first dimension. Shares the tensor's bytes.
  static Column stacked(const Tensor& rows);
  // Row i is values[offsets[i]:offsets[i + 1]] along the first dimension. Shares the tensor's bytes.
  static Column ragged(const Tensor& values, std::span<const std::int64_t> offsets);

  std::int64_t size() const { return size_; }
  // False while it has neither a value nor a declared type.
  bool typed() const { return dtype_ != DType{}; }
  DType dtype() const { return dtype_; }
  // What the values' shapes have in common: a dimension that varies is kFree.
  const Shape& shape() const { return shape_; }
  std::int64_t absent_count() const { return absent_count_; }
  // Whether every row is present, with the same shape and the same number of bytes.
  bool uniform() const { return ends_.empty(); }

  // These take a row below size(); `offset` takes size() too.
  bool present(std::int64_t row) const { return uniform() || present_[row]; }
  std::span<const std::int64_t> dims(std::int64_t row) const {
    return dims_.empty() ? shape_.dims() : std::span(dims_).subspan(row * shape_.rank(), shape_.rank());
  }
  std::uint64_t offset(std::int64_t row) const { return uniform() || row == 0 ? row * stride_ : ends_[row - 1]; }
  std::span<const std::byte> bytes(std::int64_t row) const {
    return bytes().subspan(offset(row), offset(row + 1) - offset(row));
  }
  std::span<const std::byte> bytes() const { return shared_.defined() ? shared_.bytes() : owned_.bytes(); }
  // Undefined where the row lacks a value. It borrows the column's bytes, until the column changes.
  Tensor operator[](std::int64_t row) const;

  // Copies the value. An undefined tensor adds a row that lacks one.
  void push_back(const Tensor& value);
  // `bytes` are laid out as a Tensor's, and need not be aligned.
  void push_back(DType dtype, const Shape& shape, std::span<const std::byte> bytes);
  // Adds a row, and returns its `size` bytes for the caller to fill before the column next changes.
  std::span<std::byte> emplace_back(DType dtype, const Shape& shape, std::size_t size);
  void push_absent(std::int64_t count = 1);
  // Copies `count` rows of another column.
  void append(const Column& other, std::int64_t first, std::int64_t count);
  // Forgets the rows and the type, and keeps the memory.
  void clear();

 private:
  void add_rows(DType dtype, std::span<const std::int64_t> dims, std::size_t row_bytes, std::int64_t count);
  void list_rows();
  ByteBuffer& own();

  DType dtype_{};
  Shape shape_;
  std::int64_t size_ = 0;
  std::int64_t absent_count_ = 0;
  std::uint64_t stride_ = 0;
  // Empty until rows differ in size or presence.
  std::vector<std::uint64_t> ends_;
  std::vector<bool> present_;
  // Empty until rows differ in shape.
  std::vector<std::int64_t> dims_;
  ByteBuffer owned_;
  Tensor shared_;
};

// A block of rows: named columns of one size, in the order of their fields.
using Columns = std::vector<std::pair<std::string, Column>>;

}  // namespace stoker
