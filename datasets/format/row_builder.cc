#include "datasets/format/row_builder.h"

#include <algorithm>
#include <utility>

#include "datasets/format/context.h"

namespace stoker {
namespace {

// Each takes a few bytes even where it is absent.
constexpr std::uint64_t kMaxCells = std::uint64_t{1} << 25;

}  // namespace

std::size_t RowBuilder::field(std::string_view name) {
  if (expected_ < columns_.size() && columns_[expected_].first == name) return expected_++;
  auto known = numbers_.find(name);
  if (known == numbers_.end()) {
    known = numbers_.emplace(name, columns_.size()).first;
    columns_.emplace_back(name, Column());
  }
  expected_ = known->second + 1;
  return known->second;
}

std::size_t RowBuilder::declare(std::string_view name, DType dtype, const Shape& shape) {
  const std::size_t number = field(name);
  Column& column = columns_[number].second;
  if (!column.typed()) column = Column(dtype, shape);
  return number;
}

std::span<std::byte> RowBuilder::emplace(std::size_t field, DType dtype, const Shape& shape, std::size_t size) {
  Column& column = columns_[field].second;
  const auto add = [&] {
    if (column.size() > rows_) fail(ErrorCode::corrupt, "it comes twice");
    if (column.size() < rows_) column.push_absent(rows_ - column.size());
    return column.emplace_back(dtype, shape, size);
  };
  return in_context(add, "field ", Quoted{columns_[field].first});
}

void RowBuilder::set(std::size_t field, DType dtype, const Shape& shape, std::span<const std::byte> bytes) {
  std::copy_n(bytes.data(), bytes.size(), emplace(field, dtype, shape, bytes.size()).data());
}

void RowBuilder::check_text(std::size_t field, DType dtype, std::string_view text) const {
  if (dtype == DType::string && !is_utf8(text)) {
    fail(ErrorCode::corrupt, "field ", in_quotes(columns_[field].first), ": the text is not UTF-8");
  }
}

void RowBuilder::set_text(std::size_t field, DType dtype, std::string_view text) {
  check_text(field, dtype, text);
  set(field, dtype, {}, std::as_bytes(std::span(text)));
}

void RowBuilder::set_texts(std::size_t field, DType dtype, const Shape& shape,
                           std::span<const std::string_view> texts) {
  if (texts.size() != 1) {
    for (const std::string_view text : texts) check_text(field, dtype, text);
    set(field, Tensor::of_texts(texts, shape, dtype));
    return;
  }
  check_text(field, dtype, texts[0]);
  set(field, dtype, shape, std::as_bytes(std::span(texts[0])));
}

void RowBuilder::end_row() {
  expected_ = 0;
  if (columns_.size() * ++rows_ > kMaxCells) {
    fail(ErrorCode::limit, "the last ", rows_, " rows have ", columns_.size(), " different fields, which is too many");
  }
}

Columns RowBuilder::finish() {
  if (columns_.empty()) columns_.emplace_back();
  for (auto& [name, column] : columns_) column.push_absent(rows_ - column.size());
  return std::move(columns_);
}

}  // namespace stoker
