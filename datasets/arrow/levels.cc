#include "datasets/arrow/levels.h"

#include <algorithm>
#include <numeric>

#include "datasets/arrow/conventions.h"
#include "lib/tensor/bits.h"
#include "lib/tensor/message.h"
#include "lib/tensor/value_layout.h"
#include "stoker/limits.h"

namespace stoker::arrow {
namespace {

using Counts = std::vector<std::int64_t>;

[[noreturn]] void inconsistent(const Field& field) {
  fail(ErrorCode::mismatch, "field ", in_quotes(field.name), " does not agree with its lengths or its mask");
}

std::int64_t total(const Counts& counts) { return std::reduce(counts.begin(), counts.end()); }

// `counts` holds each row's elements at the level above, and then at this one. Arrow gives a null fixed-size list
// its elements all the same, so a row that lacks a value can have some.
OutputArray dimension(const MaskedColumn& column, std::size_t axis, Counts& counts) {
  const std::int64_t size = column.field->shape[axis];
  if (size != kFree) {
    OutputArray level{"+w:" + std::to_string(size), total(counts)};
    for (std::int64_t& count : counts) count *= size;
    return level;
  }
  Counts offsets{0};
  for (std::int64_t row = 0; row < std::ssize(counts); ++row) {
    const std::int64_t length = column.values->present(row) ? column.values->dims(row)[axis] : 0;
    for (std::int64_t i = 0; i < counts[row]; ++i) offsets.push_back(offsets.back() + length);
    counts[row] *= length;
  }
  return {"+L", std::ssize(offsets) - 1, {}, {Tensor::of(offsets)}};
}

// The lists whose lengths the column holds.
OutputArray jagged_lists(const MaskedColumn& column, Counts& counts) {
  if (column.field->dtype != DType::int64) inconsistent(*column.field);
  Counts offsets{0};
  for (std::int64_t row = 0; row < std::ssize(counts); ++row) {
    const std::int64_t start = offsets.back();
    for (std::int64_t i = 0; i < counts[row]; ++i) {
      const auto length = column.values->present(row) ? load<std::int64_t>(&column.values->bytes(row)[8 * i]) : 0;
      if (length < 0 || length > kMaxRows - offsets.back()) inconsistent(*column.field);
      offsets.push_back(offsets.back() + length);
    }
    counts[row] = offsets.back() - start;
  }
  return {"+L", std::ssize(offsets) - 1, {}, {Tensor::of(offsets)}};
}

std::vector<Tensor> text_buffers(const Column& column, const Counts& counts) {
  Counts offsets{0};
  const auto joined = std::make_shared<ByteBuffer>();
  for (std::int64_t row = 0; row < column.size(); ++row) {
    for (std::int64_t i = 0; i < counts[row]; ++i) {
      const std::string_view text = column.present(row) ? text_element(column.bytes(row), counts[row], i) : "";
      joined->append(std::as_bytes(std::span(text)));
      offsets.push_back(std::ssize(joined->bytes()));
    }
  }
  return {Tensor::of(offsets), Tensor(DType::uint8, {offsets.back()}, joined->bytes(), Blob(joined))};
}

Tensor number_buffer(const MaskedColumn& column, const Counts& counts) {
  const DType dtype = column.field->dtype;
  const Column& values = *column.values;
  if (values.absent_count() == 0) return {dtype, {total(counts)}, values.bytes(), Blob(column.values)};
  Tensor spread = Tensor::zeros(dtype, {total(counts)});
  std::byte* next = spread.mutable_bytes().data();
  for (std::int64_t row = 0; row < values.size(); next += counts[row++] * dtype_info(dtype).bits / 8) {
    std::ranges::copy(values.bytes(row), next);
  }
  return spread;
}

OutputArray elements(const MaskedColumn& column, const Counts& counts) {
  const DType dtype = column.field->dtype;
  const std::optional<std::string_view> format = format_of(dtype);
  if (!format) {
    fail(ErrorCode::unsupported, "field ", in_quotes(column.field->name), " is ", dtype,
         ", which Arrow lacks. Select the other fields.");
  }
  OutputArray level{std::string(*format), total(counts)};
  level.buffers = is_text(dtype) ? text_buffers(*column.values, counts) : std::vector{number_buffer(column, counts)};
  if (dtype == DType::boolean) {
    const std::span flags(reinterpret_cast<const std::uint8_t*>(level.buffers[0].bytes().data()), level.length);
    level.buffers[0] = bitmap({flags.begin(), flags.end()});
  }
  return level;
}

std::vector<bool> validity(const MaskedColumn& column, const Counts& counts) {
  std::vector<bool> valid;
  for (std::int64_t row = 0; column.valid != nullptr && row < std::ssize(counts); ++row) {
    if (!column.valid->present(row)) {
      valid.resize(valid.size() + counts[row], true);
      continue;
    }
    if (std::ssize(column.valid->bytes(row)) != counts[row]) inconsistent(*column.field);
    for (const std::byte flag : column.valid->bytes(row)) valid.push_back(flag != std::byte{0});
  }
  return valid;
}

}  // namespace

std::vector<OutputArray> levels_of(const std::vector<MaskedColumn>& columns) {
  std::vector<OutputArray> levels;
  const Column& outermost = *columns.front().values;
  Counts counts(outermost.size(), 1);
  for (const MaskedColumn& column : columns) {
    // The lengths before it have dealt out its first dimension.
    const bool dealt = &column != columns.data();
    for (std::int64_t row = 0; dealt && row < outermost.size(); ++row) {
      if (counts[row] != (column.values->present(row) ? column.values->dims(row)[0] : 0)) inconsistent(*column.field);
    }
    for (std::size_t axis = dealt ? 1 : 0; axis < column.field->shape.rank(); ++axis) {
      levels.push_back(dimension(column, axis, counts));
    }
    std::vector<bool> valid = validity(column, counts);
    levels.push_back(&column == &columns.back() ? elements(column, counts) : jagged_lists(column, counts));
    levels.back().valid = std::move(valid);
  }
  if (outermost.absent_count() > 0) {
    levels.front().valid.resize(outermost.size());
    for (std::int64_t row = 0; row < outermost.size(); ++row) levels.front().valid[row] = outermost.present(row);
  }
  return levels;
}

}  // namespace stoker::arrow
