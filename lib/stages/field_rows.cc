#include "lib/stages/field_rows.h"

#include <algorithm>
#include <utility>

#include "lib/loader/batch_data.h"
#include "lib/tensor/message.h"

namespace stoker::stages {
namespace {

// Below this, a row costs more to look up on its own than to copy with the others.
constexpr std::size_t kLargeRow = 4096;

bool is_better_apart(const Batch& batch, std::string_view name, bool ragged) {
  const BatchData& data = BatchData::of(batch);
  const std::size_t index = data.index_of(name);
  if (data.entries[index].tensor.defined()) return false;
  if (data.stored[index].given) return ragged && !batch.empty();
  const FieldPlan& plan = *data.stored[index].plan;
  const Field& field = plan.field;
  if (dtype_info(field.dtype).bits < 8 || plan.fill) return false;
  return field.shape.is_fixed() ? !field.optional && byte_size(field.dtype, field.shape) >= kLargeRow : ragged;
}

}  // namespace

FieldRows::FieldRows(const Batch& batch, std::string_view field, bool ragged) {
  if (!is_better_apart(batch, field, ragged)) {
    stacked = batch.tensor(field);
    if (stacked.shape().rank() == 0)
      fail(ErrorCode::mismatch, "an earlier stage left neither an array nor a list, with a value for each row");
  } else if (batch.empty()) {
    Shape shape{0};
    for (const std::int64_t dim : batch.field(field)->shape) shape.push_back(dim == kFree ? 0 : dim);
    stacked = Tensor::zeros(batch.field(field)->dtype, shape);
  } else {
    for (const TensorExample& example : batch.examples(field)) {
      if (!example.data.defined()) {
        fail(ErrorCode::mismatch, "row ", batch.indices()[apart.size()],
             " has no value. Leave such rows out with `take`, or give them one in an earlier stage.");
      }
      apart.push_back(example.data);
    }
  }
}

bool is_unstacked_ragged(const Batch& batch, std::string_view field) {
  const BatchData& data = BatchData::of(batch);
  const BatchData::Stored& stored = data.stored[data.index_of(field)];
  return stored.plan != nullptr && !stored.replaced && stored.plan->layout == FieldPlan::Layout::examples &&
         !stored.plan->field.shape.is_fixed();
}

bool has_padding(const Batch& batch, std::string_view field, const FieldRows& rows) {
  const Field* stored = batch.field(field);
  if (stored == nullptr || !rows.stacked.defined()) return false;
  const Shape shape = rows.shape();
  // A flat field has a dimension fewer.
  if (shape == stored->shape || shape.rank() != stored->shape.rank() || rows.size() != std::ssize(batch)) return false;
  const TensorExampleVector examples = batch.examples(field);
  return std::any_of(examples.begin(), examples.end(), [&](const TensorExample& example) {
    return example.data.defined() && example.data.shape() != shape;
  });
}

Stage field_stage(std::string name, std::string field, std::function<void(Batch&, const std::string&)> apply) {
  auto named = [name, field, apply = std::move(apply)](Batch& batch) {
    try {
      apply(batch, field);
    } catch (const Error& error) {
      fail(error.code(), "stage ", name, " of field ", in_quotes(field), ": ", error.what());
    }
  };
  return {std::move(name), std::move(named), std::move(field)};
}

}  // namespace stoker::stages
