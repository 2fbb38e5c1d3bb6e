#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "stoker/column.h"

namespace stoker {

// Makes a block of rows one value at a time. A field that a row does not get is absent there.
class RowBuilder {
 public:
  // The field's number, which is new if the name is. Quick for names that come in the same order in each row.
  std::size_t field(std::string_view name);
  // The same, for a field that has this type even if no row gets it.
  std::size_t declare(std::string_view name, DType dtype, const Shape& shape);

  // These set a field of the current row. They throw if it is set already, if earlier rows had
  // another dtype or rank, or if a string is not UTF-8.
  void set(std::size_t field, DType dtype, const Shape& shape, std::span<const std::byte> bytes);
  void set(std::size_t field, const Tensor& value) { set(field, value.dtype(), value.shape(), value.bytes()); }
  void set_text(std::size_t field, DType dtype, std::string_view text);
  void set_texts(std::size_t field, DType dtype, const Shape& shape, std::span<const std::string_view> texts);
  template <Element T>
  void set_scalar(std::size_t field, T value) {
    set(field, dtype_of<T>(), {}, std::as_bytes(std::span(&value, 1)));
  }
  template <Element T>
  void set_values(std::size_t field, const Shape& shape, std::span<const T> values) {
    set(field, dtype_of<T>(), shape, std::as_bytes(values));
  }
  // Returns the value's bytes for the caller to fill, unchecked.
  std::span<std::byte> emplace(std::size_t field, DType dtype, const Shape& shape, std::size_t size);

  void end_row();
  // Rows without any field come as one column with neither name nor type, which keeps their count.
  Columns finish();

 private:
  void check_text(std::size_t field, DType dtype, std::string_view text) const;

  Columns columns_;
  std::map<std::string, std::size_t, std::less<>> numbers_;
  std::size_t expected_ = 0;
  std::int64_t rows_ = 0;
};

}  // namespace stoker
