#include "stoker/schema.h"

#include <utility>

#include "lib/tensor/message.h"
#include "lib/tensor/value_layout.h"
#include "stoker/limits.h"

namespace stoker {
namespace {

void check_field(const Field& field) {
  if (field.name.size() > kMaxNameBytes) {
    fail(ErrorCode::limit, "the name of the field ", in_quotes(field.name.substr(0, 40)), "... is longer than ",
         kMaxNameBytes, " bytes");
  }
  if (field.name.empty() || !is_utf8(field.name)) {
    fail(ErrorCode::invalid_argument, "a field's name must be UTF-8 and not empty, unlike ", in_quotes(field.name));
  }
  if (!dtype_numbered(static_cast<std::int64_t>(field.dtype))) {
    fail(ErrorCode::invalid_argument, "field ", in_quotes(field.name), " has no dtype");
  }
  Shape smallest;
  for (const std::int64_t dim : field.shape) smallest.push_back(dim == kFree ? 1 : dim);
  byte_size(is_text(field.dtype) ? DType::uint8 : field.dtype, smallest);  // Throws past the limit.
}

}  // namespace

std::string Field::type() const { return message(optional ? "optional " : "", type_name(dtype, shape)); }

Schema::Schema(std::initializer_list<Field> fields) {
  for (const Field& field : fields) add(field);
}

std::optional<std::size_t> Schema::find(std::string_view name) const {
  const auto entry = indices_.find(name);
  return entry != indices_.end() ? std::optional(entry->second) : std::nullopt;
}

std::size_t Schema::index_of(std::string_view name) const {
  const std::optional<std::size_t> index = find(name);
  if (!index) fail(ErrorCode::not_found, "there is no field ", in_quotes(name), " in ", *this);
  return *index;
}

void Schema::add(Field field) {
  check_field(field);
  if (size() == kMaxFields) fail(ErrorCode::limit, "a dataset may have at most ", kMaxFields, " fields");
  if (!indices_.emplace(field.name, size()).second) {
    fail(ErrorCode::invalid_argument, "the field ", in_quotes(field.name), " comes twice");
  }
  fields_.push_back(std::move(field));
}

void Schema::put(Field field) {
  if (const auto index = find(field.name)) {
    check_field(field);
    fields_[*index] = std::move(field);
  } else {
    add(std::move(field));
  }
}

}  // namespace stoker
