#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "stoker/stage.h"

namespace stoker::stages {

// What a built-in stage reads: the field stacked, or else its rows where they lie.
struct FieldRows {
  // With `ragged`, the rows may differ in shape.
  FieldRows(const Batch& batch, std::string_view field, bool ragged);

  DType dtype() const { return stacked.defined() ? stacked.dtype() : apart.front().dtype(); }
  std::int64_t size() const { return stacked.defined() ? stacked.shape()[0] : std::ssize(apart); }
  // Of the first row.
  Shape shape() const { return stacked.defined() ? stacked.shape().unstacked() : apart.front().shape(); }

  Tensor stacked;
  std::vector<Tensor> apart;
};

// Whether the field's rows differ in size, and neither an option nor a stage has stacked them.
bool is_unstacked_ragged(const Batch& batch, std::string_view field);
// Whether `rows` holds padding beside the field's values.
bool has_padding(const Batch& batch, std::string_view field, const FieldRows& rows);

// A stage that stacks `field`, and whose errors name it.
Stage field_stage(std::string name, std::string field, std::function<void(Batch&, const std::string&)> apply);

}  // namespace stoker::stages
