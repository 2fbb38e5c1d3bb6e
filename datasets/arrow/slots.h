#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "datasets/arrow/input_array.h"
#include "stoker/column.h"

namespace stoker::arrow {

// Elements of an array, in the order in which rows use them. Neighbours share a run.
class Runs {
 public:
  void add(Run run);
  auto begin() const { return runs_.begin(); }
  auto end() const { return runs_.end(); }
  std::size_t size() const { return runs_.size(); }

  // Calls `visit` with each element's index, or with Run::kNull.
  template <typename Visit>
  void each(Visit&& visit) const {
    for (const Run& run : runs_) {
      for (std::int64_t i = 0; i < run.count; ++i) visit(run.first == Run::kNull ? Run::kNull : run.first + i);
    }
  }

 private:
  std::vector<Run> runs_;
};

// The elements of one array that make up each of a block's rows, and the shape in which they do.
// Going down through an Arrow type changes it a level at a time.
struct Slots {
  // One element for each row.
  explicit Slots(Run rows);

  std::int64_t rows() const { return std::ssize(present); }
  Shape shape_of(std::int64_t row) const;

  // Makes the elements that are null in `array` null here. Outside any list, their rows then lack a value.
  void take_nulls(const InputArray& array);
  // These make each element several, and leave the runs to the caller: a fixed number, a number for each row,
  // or a number for each element, which leaves a row one dimension.
  void add_dimension(std::int64_t size);
  void add_free_dimension(std::vector<std::int64_t> sizes);
  void join(std::span<const std::int64_t> lengths);

  // From one value for each element.
  Column column(DType dtype, std::span<const std::byte> values) const;
  Column column(DType dtype, std::span<const std::string_view> values) const;
  // Which elements are not null, for the rows that have one that is.
  Column validity() const;

  Runs runs;
  std::vector<bool> present;
  std::vector<std::int64_t> offsets;  // Where each row's elements start, and where the last one's end.
  Shape shape;
  std::vector<std::vector<std::int64_t>> free_sizes;  // For each free dimension, for each row.
};

}  // namespace stoker::arrow
