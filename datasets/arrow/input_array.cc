#include "datasets/arrow/input_array.h"

#include <charconv>

#include "datasets/arrow/conventions.h"
#include "lib/tensor/message.h"
#include "stoker/number.h"

namespace stoker::arrow {

InputArray InputArray::child(std::int64_t index) const {
  if (index >= schema_->n_children || (array_ != nullptr && array_->n_children != schema_->n_children)) {
    fail(ErrorCode::corrupt, "the array lacks a child that its type needs");
  }
  return {*schema_->children[index], array_ == nullptr ? nullptr : array_->children[index]};
}

InputArray InputArray::dictionary() const {
  return {*schema_->dictionary, array_ == nullptr ? nullptr : array_->dictionary};
}

bool InputArray::may_have_nulls() const {
  return length() > 0 && (format() == "n" || (array_->null_count != 0 && buffer(0) != nullptr));
}

bool InputArray::is_list() const {
  const std::string_view type = format();
  return type == "+l" || type == "+L" || type == "+m" || type == "+vl" || type == "+vL" || type.starts_with("+w:");
}

std::int64_t InputArray::fixed_size() const {
  std::int64_t size = -1;
  const std::string_view type = format();
  if (const std::size_t at = type.find("w:"); at <= 1) std::from_chars(type.begin() + at + 2, type.end(), size);
  return size;
}

Run InputArray::elements(std::int64_t index) const {
  const char* type = schema_->format;
  if (type[0] == 'w' || type[1] == 'w') return {(offset() + index) * fixed_size(), fixed_size()};
  const std::int64_t first = offset_at(1, index);
  const Run run{first, type[1] == 'v' ? offset_at(2, index) : offset_at(1, index + 1) - first};
  if (run.first < 0 || run.count < 0) fail(ErrorCode::corrupt, "the array's offsets fall");
  return run;
}

bool InputArray::bit(int buffer, std::int64_t index) const {
  index += offset();
  return (std::to_integer<unsigned>(this->buffer(buffer)[index / 8]) >> (index % 8) & 1) != 0;
}

std::int64_t InputArray::integer(std::int64_t index) const {
  const Number number = read_number(dtype_of_format(format()).value_or(DType::bytes), buffer(1), offset() + index);
  return std::visit([](auto value) { return static_cast<std::int64_t>(value); }, number.value);
}

std::string_view InputArray::text(std::int64_t index) const {
  const auto view = [](const std::byte* data, Run run) {
    return std::string_view(reinterpret_cast<const char*>(data) + run.first, run.count);
  };
  const char kind = schema_->format[0];
  if (kind != 'v') return view(buffer(kind == 'w' ? 1 : 2), elements(index));

  // 16 bytes: the size, then a short text itself, or else its prefix, buffer and offset.
  const std::byte* entry = numbers(index, 16);
  const auto size = load<std::uint32_t>(entry);
  if (size <= 12) return view(entry, {4, size});
  const std::int64_t which = load<std::uint32_t>(entry + 8);
  const Run run{load<std::uint32_t>(entry + 12), size};
  if (which >= array_->n_buffers - 3 ||
      run.first + run.count > load<std::int64_t>(buffer(array_->n_buffers - 1) + 8 * which)) {
    fail(ErrorCode::corrupt, "a string view points outside the array's buffers");
  }
  return view(buffer(2 + which), run);
}

std::int64_t InputArray::offset_at(int buffer, std::int64_t index) const {
  const char last = format().back();
  const bool large = last == 'L' || last == 'U' || last == 'Z';
  index += offset();
  return large ? load<std::int64_t>(this->buffer(buffer) + 8 * index)
               : load<std::int32_t>(this->buffer(buffer) + 4 * index);
}

}  // namespace stoker::arrow
