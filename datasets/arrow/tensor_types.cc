#include "datasets/arrow/tensor_types.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "datasets/arrow/conventions.h"
#include "lib/tensor/message.h"

namespace stoker::arrow {
namespace {

using Dims = std::vector<std::int64_t>;

// Empty if the extension's metadata lacks it.
Dims parameter(const std::string& json, const char* name) {
  try {
    return json.empty() ? Dims() : nlohmann::json::parse(json).value(name, Dims());
  } catch (const nlohmann::json::exception&) {
    fail(ErrorCode::corrupt, "the tensor type's metadata is not valid");
  }
}

// Dimension i of a tensor is the stored dimension order[i].
Dims dimension_order(const std::string& json, std::int64_t rank) {
  Dims identity(rank);
  std::ranges::iota(identity, 0);
  const Dims order = parameter(json, "permutation");
  if (!order.empty() && !std::ranges::is_permutation(order, identity)) {
    fail(ErrorCode::corrupt, "the tensor type's permutation is not one of its dimensions");
  }
  return order.empty() ? identity : order;
}

void add_tensor(Runs& runs, Run stored, const Dims& dims, const Dims& order) {
  if (Shape(dims).size() != stored.count) fail(ErrorCode::corrupt, "a tensor's data does not fit its shape");
  if (stored.first == Run::kNull || std::ranges::is_sorted(order)) return runs.add(stored);
  Dims strides(dims.size());
  std::exclusive_scan(dims.rbegin(), dims.rend(), strides.rbegin(), std::int64_t{1}, std::multiplies());
  for (std::int64_t element = 0; element < stored.count; ++element) {
    std::int64_t at = stored.first;
    for (std::int64_t axis = std::ssize(order) - 1, rest = element; axis >= 0; rest /= dims[order[axis--]]) {
      at += rest % dims[order[axis]] * strides[order[axis]];
    }
    runs.add({at, 1});
  }
}

InputArray enter_fixed(const InputArray& array, const std::string& json, Slots& slots) {
  const Dims dims = parameter(json, "shape");
  const Dims order = dimension_order(json, std::ssize(dims));
  Runs runs;
  slots.runs.each([&](std::int64_t i) {
    add_tensor(runs, i == Run::kNull ? Run{i, array.fixed_size()} : array.elements(i), dims, order);
  });
  slots.runs = std::move(runs);
  for (const std::int64_t axis : order) slots.add_dimension(dims[axis]);
  return array.child(0);
}

InputArray enter_variable(const InputArray& array, const std::string& json, Slots& slots) {
  const InputArray data = array.child(0);
  const InputArray shapes = array.child(1);
  Dims dims(std::max<std::int64_t>(shapes.fixed_size(), 0));
  const Dims order = dimension_order(json, std::ssize(dims));
  std::vector<Dims> sizes(dims.size(), Dims(slots.rows()));
  Runs runs;
  std::int64_t row = 0;
  slots.runs.each([&](std::int64_t i) {
    while (!slots.present[row]) ++row;
    const std::int64_t first = shapes.elements(array.offset() + i).first;
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
      sizes[axis][row] = dims[axis] = shapes.child(0).integer(first + static_cast<std::int64_t>(axis));
    }
    add_tensor(runs, data.elements(array.offset() + i), dims, order);
    ++row;
  });
  slots.runs = std::move(runs);
  for (const std::int64_t axis : order) slots.add_free_dimension(std::move(sizes[axis]));
  return data.child(0);
}

// Lists in lists, of which those at one depth in one row are equally long.
InputArray enter_nested(InputArray array, Slots& slots) {
  for (; array.is_list(); array = array.child(0)) {
    slots.take_nulls(array);
    Dims sizes(slots.rows());
    Runs runs;
    std::int64_t row = 0;
    std::int64_t slot = 0;
    slots.runs.each([&](std::int64_t i) {
      while (slot >= slots.offsets[row + 1]) ++row;
      const Run run = i == Run::kNull ? Run{} : array.elements(i);
      if (slot++ == slots.offsets[row]) sizes[row] = run.count;
      if (i == Run::kNull || run.count != sizes[row])
        fail(ErrorCode::mismatch, "a tensor's inner lists differ in length");
      runs.add(run);
    });
    slots.runs = std::move(runs);
    array.fixed_size() >= 0 ? slots.add_dimension(array.fixed_size()) : slots.add_free_dimension(std::move(sizes));
  }
  return array;
}

}  // namespace

std::optional<InputArray> enter_tensor(const InputArray& array, Slots& slots) {
  if (array.schema().metadata == nullptr) return std::nullopt;
  Metadata metadata = parse_metadata(array.schema().metadata);
  const std::string& name = metadata["ARROW:extension:name"];
  const std::string& json = metadata["ARROW:extension:metadata"];
  if (name == "arrow.fixed_shape_tensor" && array.is_list()) return enter_fixed(array, json, slots);
  // Inside a list, tensors may differ in shape within one row, and so stay the lists that they are stored as.
  if (slots.shape.rank() > 0) return std::nullopt;
  if (name == "arrow.variable_shape_tensor") return enter_variable(array, json, slots);
  if (array.is_list() && (name.starts_with("datasets.features.features.Array") || metadata.contains(kTensorKey))) {
    return enter_nested(array, slots);
  }
  return std::nullopt;
}

}  // namespace stoker::arrow
