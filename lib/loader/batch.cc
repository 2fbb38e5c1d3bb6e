#include "stoker/batch.h"

#include <algorithm>

#include "lib/loader/collator.h"
#include "lib/loader/stacking.h"
#include "lib/order/random.h"
#include "lib/tensor/message.h"
#include "lib/tensor/prefetch.h"
#include "lib/tensor/value_layout.h"

namespace stoker {
namespace {

using Layout = FieldPlan::Layout;

// It is added if the batch lacks it.
std::size_t place_for(BatchData& batch, std::string_view name) {
  if (std::ranges::contains(batch.entries, name, &Batch::Entry::name)) return batch.index_of(name);
  batch.entries.push_back({std::string(name), {}});
  batch.stored.emplace_back();
  return batch.entries.size() - 1;
}

// Empty if they do.
std::string why_not_stacked(const Batch& batch, const TensorExampleVector& examples) {
  if (examples.empty()) return "an empty list, which has no dtype";
  const Tensor first = examples.front().data;
  for (std::size_t row = 0; row < examples.size(); ++row) {
    const Tensor value = examples[row].data;
    if (!value.defined()) return message("row ", batch.indices()[row], " without a value");
    if (value.shape() != first.shape()) return message("values of shapes ", first.shape(), " and ", value.shape());
  }
  return dtype_info(first.dtype()).bits < 8 ? message("values of ", first.dtype()) : "";
}

Tensor stack_examples(const Batch& batch, const TensorExampleVector& examples) {
  const Tensor first = examples.front().data;
  Tensor stacked = batch.allocate(first.dtype(), first.shape().stacked(std::ssize(examples)));
  for (auto out = stacked.mutable_bytes().begin(); const TensorExample& example : examples)
    out = std::ranges::copy(example.data.bytes(), out).out;
  return stacked;
}

// Whether the field stacks into more than just its rows' values, one for each.
bool has_layout(const FieldPlan& plan) {
  return plan.layout == Layout::padded || plan.layout == Layout::flat ||
         (plan.layout == Layout::fixed && plan.field.optional);
}

bool is_present(const BatchData::Stored& stored, std::size_t row) {
  return stored.cells.cells.empty() || stored.cells.cells[row].present();
}

std::int64_t length_of(const BatchData::Stored& stored, std::size_t row, std::size_t axis) {
  return is_present(stored, row) ? stored.cells.dims_of(stored.plan->field, row)[axis] : 0;
}

const BatchData::Stored& with_lengths(const BatchData& batch, std::string_view name) {
  const BatchData::Stored& stored = batch.stored[batch.index_of(name)];
  if (stored.plan == nullptr || stored.plan->ragged_axes.empty()) {
    fail(ErrorCode::invalid_argument, "field ", in_quotes(name), " has no lengths: it is a scalar, or a stage made it");
  }
  return stored;
}

Tensor offsets_of(const BatchData::Stored& stored, std::int64_t rows) {
  Tensor tensor = Tensor::zeros(DType::int64, {rows + 1});
  const auto offsets = tensor.mutable_values<std::int64_t>();
  for (std::int64_t row = 0; row < rows; ++row) offsets[row + 1] = offsets[row] + length_of(stored, row, 0);
  return tensor;
}

class BatchExamples final : public ExampleSource {
 public:
  BatchExamples(const std::shared_ptr<BatchData>& batch, std::size_t entry)
      : stored_(batch->stored[entry]), stacked_(batch->entries[entry].tensor), batch_(batch) {
    const auto rows = std::ssize(batch->rows);
    if (stored_.replaced && stacked_.defined() && (stacked_.shape().rank() == 0 || stacked_.shape()[0] != rows)) {
      fail(ErrorCode::mismatch, "field ", in_quotes(batch->entries[entry].name), " has the shape ", stacked_.shape(),
           ", which is not an example for each of ", rows, " rows");
    }
    if (!stored_.replaced && stacked_.defined() && stored_.plan->layout == Layout::flat)
      offsets_ = offsets_of(stored_, rows);
  }

  [[gnu::flatten]] Tensor example(std::size_t index) const override {
    if (stacked_.defined()) return part_of_stacked(index);
    if (stored_.given) return given(index);
    // Views were not touched when the batch was made, and most consumers take them in order.
    constexpr std::size_t kRowsAhead = 8;
    const std::vector<Cell>& cells = stored_.cells.cells;
    prefetch(cells[std::min(index + kRowsAhead, cells.size() - 1)].data);
    const Cell& cell = cells[index];
    if (!cell.present()) return {};
    const DType dtype = stored_.plan->field.dtype;
    if (stored_.writable)
      return {dtype, shape_of(index), std::span(const_cast<std::byte*>(cell.data), cell.size), stored_.copy};
    return {dtype, shape_of(index), std::span(cell.data, cell.size), batch_};
  }

 private:
  Shape shape_of(std::size_t index) const { return Shape(stored_.cells.dims_of(stored_.plan->field, index)); }

  [[gnu::noinline]] Tensor given(std::size_t index) const { return (*stored_.given)[index].data; }

  [[gnu::noinline]] Tensor part_of_stacked(std::size_t index) const {
    const auto row = static_cast<std::int64_t>(index);
    if (stored_.replaced) return stacked_[row];
    if (!is_present(stored_, index)) return {};
    const FieldPlan& plan = *stored_.plan;
    if (plan.layout == Layout::flat) return stacked_.slice(offsets_.values<std::int64_t>()[index], shape_of(index)[0]);
    return plan.layout == Layout::padded ? unpad(stacked_[row], shape_of(index), plan.pad_side) : stacked_[row];
  }

  const BatchData::Stored& stored_;
  const Tensor& stacked_;
  Blob batch_;
  Tensor offsets_;
};

}  // namespace

std::span<const std::int64_t> Batch::indices() const { return data_->rows; }

std::int64_t Batch::epoch() const { return data_->epoch; }

std::uint64_t Batch::seed(std::size_t row) const {
  if (row >= size()) fail(ErrorCode::out_of_range, "there is no row ", row, " in a batch of ", size());
  return derive(key_for(data_->seed, Purpose::row_seed, epoch()),
                data_->positions.first + row * data_->positions.stride);
}

std::span<const Batch::Entry> Batch::entries() const { return data_->entries; }

bool Batch::contains(std::string_view name) const { return std::ranges::contains(data_->entries, name, &Entry::name); }

const Field* Batch::field(std::string_view name) const {
  const FieldPlan* plan = data_->stored[data_->index_of(name)].plan;
  return plan == nullptr ? nullptr : &plan->field;
}

Tensor Batch::tensor(std::string_view name) const {
  const std::size_t index = data_->index_of(name);
  if (data_->entries[index].tensor.defined()) return data_->entries[index].tensor;
  const BatchData::Stored& stored = data_->stored[index];
  if (stored.given) {
    fail(ErrorCode::mismatch, "field ", in_quotes(name), " does not stack, since it was set to ",
         why_not_stacked(*this, *stored.given),
         ". Give each row numbers of one shape; `pad` and `fill` are for stored values.");
  }
  const Field& field = stored.plan->field;
  if (stored.plan->layout != Layout::fixed || !stored.cells.form_array(field))
    return stack(*stored.plan, stored.cells, indices(), data_->collator->pool_of(*stored.plan));
  const Cell& first = stored.cells.cells[0];
  return {field.dtype, field.shape.stacked(std::ssize(*this)), std::span(first.data, first.size * size()), Blob(data_)};
}

TensorExampleVector Batch::examples(std::string_view name) const {
  return {std::make_shared<const BatchExamples>(data_, data_->index_of(name)), size()};
}

Tensor Batch::lengths(std::string_view name) const {
  const BatchData::Stored& stored = with_lengths(*data_, name);
  const std::vector<std::size_t>& axes = stored.plan->ragged_axes;
  const auto rows = std::ssize(*this);
  Tensor tensor = Tensor::uninitialized(DType::int64, axes.size() == 1 ? Shape{rows} : Shape{rows, std::ssize(axes)});
  auto out = tensor.mutable_values<std::int64_t>().begin();
  for (std::int64_t row = 0; row < rows; ++row) {
    for (const std::size_t axis : axes) *out++ = length_of(stored, row, axis);
  }
  return tensor;
}

Tensor Batch::offsets(std::string_view name) const { return offsets_of(with_lengths(*data_, name), std::ssize(*this)); }

Tensor Batch::present(std::string_view name) const {
  const BatchData::Stored& stored = data_->stored[data_->index_of(name)];
  Tensor tensor = Tensor::uninitialized(DType::boolean, {std::ssize(*this)});
  const auto mask = tensor.mutable_values<bool>();
  for (std::size_t row = 0; row < mask.size(); ++row)
    mask[row] = stored.given && stored.plan == nullptr ? (*stored.given)[row].data.defined() : is_present(stored, row);
  return tensor;
}

TensorMap Batch::operator[](std::size_t row) const {
  if (row >= size()) fail(ErrorCode::out_of_range, "there is no row ", row, " in a batch of ", size());
  TensorMap map;
  for (std::size_t i = 0; i < data_->entries.size(); ++i) {
    Tensor value = BatchExamples(data_, i).example(row);
    if (value.defined()) map.put(data_->entries[i].name, std::move(value));
  }
  return map;
}

void Batch::set(std::string_view name, Tensor tensor) {
  if (!tensor.defined())
    fail(ErrorCode::invalid_argument, "cannot set field ", in_quotes(name), " to an undefined tensor");
  BatchData& data = BatchData::to_change(*this);
  const std::size_t index = place_for(data, name);
  // A padded, flat or filled field that keeps its shape, as under a cast, still has its rows where they were.
  BatchData::Stored& stored = data.stored[index];
  const bool is_numbers = dtype_info(tensor.dtype()).bits >= 8;
  const bool can_stack = data.entries[index].tensor.defined() || is_numbers;
  if (!stored.replaced && stored.plan != nullptr && has_layout(*stored.plan) && can_stack)
    stored.described = std::make_shared<Shape>(this->tensor(name).shape());
  stored.replaced = !(is_numbers && stored.described && *stored.described == tensor.shape());
  data.entries[index].tensor = std::move(tensor);
  stored.copy.reset();
  stored.given.reset();
}

void Batch::set_examples(std::string_view name, TensorExampleVector examples) {
  if (examples.size() != size())
    fail(ErrorCode::mismatch, "field ", in_quotes(name), " cannot have ", examples.size(), " values in a batch of ",
         size());
  Tensor first;
  for (const TensorExample& example : examples) {
    const Tensor& value = example.data;
    if (!first.defined()) first = value;
    if (!value.defined() || (value.dtype() == first.dtype() && value.shape().rank() == first.shape().rank())) continue;
    fail(ErrorCode::mismatch, "field ", in_quotes(name), " cannot have both ", type_name(first.dtype(), first.shape()),
         " and ", type_name(value.dtype(), value.shape()), ": its values need one dtype and rank");
  }
  BatchData& data = BatchData::to_change(*this);
  const std::size_t index = place_for(data, name);
  BatchData::Stored& stored = data.stored[index];
  stored = {.plan = stored.plan, .cells = std::move(stored.cells), .replaced = true};
  const bool stacks = why_not_stacked(*this, examples).empty();
  data.entries[index].tensor = stacks ? stack_examples(*this, examples) : Tensor();
  if (!stacks) stored.given = std::make_shared<const TensorExampleVector>(std::move(examples));
}

void Batch::erase(std::string_view name) {
  const auto index = static_cast<std::ptrdiff_t>(data_->index_of(name));
  BatchData& data = BatchData::to_change(*this);
  data.entries.erase(data.entries.begin() + index);
  data.stored.erase(data.stored.begin() + index);
}

Tensor Batch::allocate(DType dtype, Shape shape) const {
  return stoker::allocate(dtype, std::move(shape), data_->collator->pool());
}

BatchData& BatchData::to_change(Batch& batch) {
  if (batch.data_.use_count() > 1) batch.data_ = std::make_shared<BatchData>(*batch.data_);
  return *batch.data_;
}

std::size_t BatchData::index_of(std::string_view name) const {
  const auto entry = std::ranges::find(entries, name, &Batch::Entry::name);
  if (entry != entries.end()) return entry - entries.begin();
  std::string names;
  for (const Batch::Entry& other : entries) names += message(names.empty() ? "" : ", ", in_quotes(other.name));
  fail(ErrorCode::not_found, "the batch has no field ", in_quotes(name), ". It has: ", names);
}

}  // namespace stoker
