#include "lib/storage/schema_guard.h"

#include <algorithm>

#include "lib/storage/field_union.h"
#include "lib/tensor/message.h"
#include "lib/tensor/value_layout.h"
#include "stoker/limits.h"

namespace stoker {
namespace {

constexpr std::string_view kMissing = "the row lacks this field, which the schema does not mark optional";

}  // namespace

const SchemaGuard::Places& SchemaGuard::admit(std::int64_t first_row, const Row& row) {
  begin(first_row, 1);
  for (const auto& [name, value] : row) {
    if (value->defined()) check_value(first_row, name, value->dtype(), value->shape(), value->bytes());
    note(name, value->dtype(), value->shape(), false);
  }
  return finish();
}

const SchemaGuard::Places& SchemaGuard::admit(std::int64_t first_row, std::int64_t rows, const Columns& columns) {
  begin(first_row, rows);
  for (const auto& [name, column] : columns) {
    if (column.size() != rows) {
      fail(ErrorCode::mismatch, folder_, ": field ", in_quotes(name), " has ", column.size(), " rows, but field ",
           in_quotes(columns.front().first), " has ", rows);
    }
    check_column(name, column);
    // A column without values says nothing about a field that is known.
    const bool informative = column.size() > column.absent_count() || (!declared_ && !find(name));
    note(name, informative ? column.dtype() : DType{}, column.shape(), column.absent_count() > 0);
  }
  return finish();
}

void SchemaGuard::begin(std::int64_t first_row, std::int64_t rows) {
  if (rows > kMaxRows - first_row) fail(ErrorCode::limit, folder_, ": a dataset may have at most ", kMaxRows, " rows");
  first_row_ = first_row;
  rows_ = rows;
  places_.clear();
  seen_.assign(schema_.size(), false);
  added_ = {};
  widened_.clear();
}

std::optional<std::size_t> SchemaGuard::find(std::string_view name) const {
  // Rows mostly give their fields in the schema's order.
  const std::size_t guess = places_.size();
  return guess < schema_.size() && schema_[guess].name == name ? guess : schema_.find(name);
}

void SchemaGuard::check_value(std::int64_t row, std::string_view name, DType dtype, const Shape& shape,
                              std::span<const std::byte> bytes) const {
  if (declared_) {
    const auto index = declared_->find(name);
    if (!index) reject(row, name, message("there is no such field in the schema ", *declared_));
    if (const Field& field = (*declared_)[*index]; !covers(field, {{}, dtype, shape})) {
      reject(row, name, message("the value is ", type_name(dtype, shape), ", but the schema says ", field.type()));
    }
  } else if (const auto index = find(name)) {
    if (const Field& field = schema_[*index]; field.dtype != dtype || field.shape.rank() != shape.rank()) {
      reject(row, name,
             message("the value is ", type_name(dtype, shape), ", but the field is ", field.type(),
                     ". Give every row the same dtype and number of dimensions."));
    }
  }
  const std::int64_t texts = is_text(dtype) ? shape.size() : 0;
  for (std::int64_t i = 0; i < texts; ++i) {
    const std::string_view text = text_element(bytes, texts, i);
    if (dtype == DType::string && !is_utf8(text)) reject(row, name, "the string is not UTF-8. Store it as bytes.");
  }
}

void SchemaGuard::check_column(std::string_view name, const Column& column) const {
  const auto declared = declared_ ? declared_->find(name) : std::nullopt;
  const bool needs_value = declared && !(*declared_)[*declared].optional;
  const bool rows_may_differ =
      is_text(column.dtype()) ||
      (declared && !covers((*declared_)[*declared], {{}, column.dtype(), column.shape(), column.absent_count() > 0}));
  for (std::int64_t row = 0; row < column.size(); ++row) {
    if (column.present(row)) {
      check_value(first_row_ + row, name, column.dtype(), Shape(column.dims(row)), column.bytes(row));
      if (!rows_may_differ) return;
    } else if (needs_value) {
      reject(first_row_ + row, name, kMissing);
    }
  }
}

void SchemaGuard::note(std::string_view name, DType dtype, const Shape& shape, bool has_gaps) {
  const std::optional<std::size_t> index = dtype != DType{} ? find(name) : std::nullopt;
  if (index) {
    if (seen_[*index]) reject(first_row_, name, "the field comes twice");
    seen_[*index] = true;
    if (const Field values{{}, dtype, shape, has_gaps}; !covers(schema_[*index], values)) {
      widen(widened_.emplace_back(schema_[*index]), values);
    }
  } else if (dtype != DType{}) {
    try {
      added_.add({std::string(name), dtype, shape, has_gaps || first_row_ > 0});
    } catch (const Error& error) {
      fail(error.code(), folder_, ": row ", first_row_, ": ", error.what());
    }
    places_.emplace_back(schema_.size() + added_.size() - 1);
    return;
  }
  places_.push_back(index);
}

const SchemaGuard::Places& SchemaGuard::finish() {
  if (schema_.size() + added_.size() > kMaxFields) {
    fail(ErrorCode::limit, folder_, ": row ", first_row_, ": a dataset may have at most ", kMaxFields, " fields");
  }
  for (std::size_t i = 0; i < seen_.size() && rows_ > 0; ++i) {
    if (seen_[i]) continue;
    const Field& field = schema_[i];
    const auto declared = declared_ ? declared_->find(field.name) : std::nullopt;
    if (declared && !(*declared_)[*declared].optional) reject(first_row_, field.name, kMissing);
    if (!field.optional) widened_.emplace_back(field).optional = true;
  }
  for (Field& field : widened_) schema_.put(std::move(field));
  for (const Field& field : added_) schema_.add(field);
  return places_;
}

void SchemaGuard::reject(std::int64_t row, std::string_view name, std::string_view cause) const {
  fail(ErrorCode::mismatch, folder_, ": row ", row, ", field ", in_quotes(name), ": ", cause);
}

}  // namespace stoker
