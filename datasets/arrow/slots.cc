#include "datasets/arrow/slots.h"

#include <algorithm>
#include <numeric>

#include "lib/tensor/message.h"

namespace stoker::arrow {

void Runs::add(Run run) {
  if (run.count == 0) return;
  if (!runs_.empty()) {
    Run& last = runs_.back();
    if (run.first == (last.first == Run::kNull ? Run::kNull : last.first + last.count)) {
      last.count += run.count;
      return;
    }
  }
  runs_.push_back(run);
}

Slots::Slots(Run rows) : present(rows.count, true), offsets(rows.count + 1) {
  runs.add(rows);
  std::ranges::iota(offsets, 0);
}

Shape Slots::shape_of(std::int64_t row) const {
  Shape result;
  auto sizes = free_sizes.begin();
  for (const std::int64_t dim : shape) result.push_back(dim == kFree ? (*sizes++)[row] : dim);
  return result;
}

void Slots::take_nulls(const InputArray& array) {
  for (const Run& run : runs) {
    if (run.first != Run::kNull && run.count > array.length() - run.first) {
      fail(ErrorCode::corrupt, "an offset or index points past the array's ", array.length(), " elements");
    }
  }
  if (!array.may_have_nulls()) return;

  Runs kept;
  std::int64_t row = 0;
  runs.each([&](std::int64_t index) {
    const bool null = index == Run::kNull || array.is_null(index);
    if (shape.rank() == 0) {
      while (!present[row]) ++row;
      present[row++] = !null;
    }
    if (!null || shape.rank() > 0) kept.add({null ? Run::kNull : index, 1});
  });
  runs = std::move(kept);
  if (shape.rank() > 0) return;
  for (row = 0; row < rows(); ++row) offsets[row + 1] = offsets[row] + (present[row] ? 1 : 0);
}

void Slots::add_dimension(std::int64_t size) {
  shape.push_back(size);
  for (std::int64_t& offset : offsets) offset *= size;
}

void Slots::add_free_dimension(std::vector<std::int64_t> sizes) {
  std::int64_t old_start = 0;
  for (std::int64_t row = 0; row < rows(); ++row) {
    const std::int64_t count = offsets[row + 1] - old_start;
    old_start = offsets[row + 1];
    offsets[row + 1] = offsets[row] + count * sizes[row];
  }
  shape.push_back(kFree);
  free_sizes.push_back(std::move(sizes));
}

void Slots::join(std::span<const std::int64_t> lengths) {
  std::vector<std::int64_t> sizes(rows());
  for (std::int64_t row = 0; row < rows(); ++row) {
    sizes[row] = std::reduce(lengths.begin() + offsets[row], lengths.begin() + offsets[row + 1]);
  }
  std::partial_sum(sizes.begin(), sizes.end(), offsets.begin() + 1);
  shape = {kFree};
  free_sizes = {std::move(sizes)};
}

Column Slots::column(DType dtype, std::span<const std::byte> values) const {
  const bool whole = rows() > 0 && !std::ranges::contains(present, false);
  if (whole && free_sizes.empty()) return Column::stacked(Tensor(dtype, shape.stacked(rows()), values));
  if (whole && shape == Shape{kFree}) return Column::ragged(Tensor(dtype, {offsets.back()}, values), offsets);

  const std::size_t width = dtype_info(dtype).bits / 8;
  Column result(dtype, shape);
  for (std::int64_t row = 0; row < rows(); ++row) {
    if (present[row]) {
      result.push_back(dtype, shape_of(row),
                       values.subspan(offsets[row] * width, (offsets[row + 1] - offsets[row]) * width));
    } else {
      result.push_absent();
    }
  }
  return result;
}

Column Slots::column(DType dtype, std::span<const std::string_view> values) const {
  Column result(dtype, shape);
  for (std::int64_t row = 0; row < rows(); ++row) {
    const auto texts = values.subspan(offsets[row], offsets[row + 1] - offsets[row]);
    if (!present[row]) {
      result.push_absent();
    } else if (shape.rank() == 0) {
      result.push_back(dtype, shape, std::as_bytes(std::span(texts.front())));
    } else {
      result.push_back(Tensor::of_texts(texts, shape_of(row), dtype));
    }
  }
  return result;
}

Column Slots::validity() const {
  Column result;
  if (std::ranges::contains(runs, Run::kNull, &Run::first)) {
    std::vector<std::byte> valid;
    runs.each([&](std::int64_t index) { valid.push_back(static_cast<std::byte>(index != Run::kNull)); });
    for (std::int64_t row = 0; row < rows(); ++row) {
      const auto mask = std::span(valid).subspan(offsets[row], offsets[row + 1] - offsets[row]);
      if (!std::ranges::contains(mask, std::byte{0})) continue;
      result.push_absent(row - result.size());
      result.push_back(DType::boolean, shape_of(row), mask);
    }
  }
  result.push_absent(rows() - result.size());
  return result;
}

}  // namespace stoker::arrow
