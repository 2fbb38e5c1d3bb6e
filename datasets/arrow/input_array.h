#pragma once

#include <cstdint>
#include <string_view>

#include "datasets/arrow/abi.h"
#include "lib/tensor/bits.h"

namespace stoker::arrow {

// `count` elements from `first` on.
struct Run {
  static constexpr std::int64_t kNull = -1;  // As `first`: they are null, and lie nowhere.

  std::int64_t first = 0;
  std::int64_t count = 0;
};

// A producer's array, with its type. Indices leave out the array's offset, and must be below its length.
class InputArray {
 public:
  // Without an array it has no elements.
  InputArray(const ArrowSchema& schema, const ArrowArray* array) : schema_(&schema), array_(array) {}

  const ArrowSchema& schema() const { return *schema_; }
  std::string_view format() const { return schema_->format; }
  std::string_view name() const { return schema_->name == nullptr ? "" : schema_->name; }
  std::int64_t length() const { return array_ == nullptr ? 0 : array_->length; }
  std::int64_t offset() const { return array_ == nullptr ? 0 : array_->offset; }
  InputArray child(std::int64_t index) const;
  InputArray dictionary() const;

  bool may_have_nulls() const;
  bool is_null(std::int64_t index) const { return format() == "n" || !bit(0, index); }

  bool is_list() const;
  // The size of a fixed-size list or binary; otherwise -1.
  std::int64_t fixed_size() const;
  // Where a list's elements lie in its child.
  Run elements(std::int64_t index) const;

  bool bit(int buffer, std::int64_t index) const;
  const std::byte* numbers(std::int64_t index, std::size_t width) const {
    return buffer(1) + (offset() + index) * width;
  }
  std::int64_t integer(std::int64_t index) const;
  std::string_view text(std::int64_t index) const;

 private:
  const std::byte* buffer(std::int64_t index) const { return static_cast<const std::byte*>(array_->buffers[index]); }
  std::int64_t offset_at(int buffer, std::int64_t index) const;

  const ArrowSchema* schema_;
  const ArrowArray* array_;
};

}  // namespace stoker::arrow
