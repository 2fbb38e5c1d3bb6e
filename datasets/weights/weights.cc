#include "datasets/weights/weights.h"

#include "lib/tensor/message.h"

namespace stoker {

Columns as_one_row(const std::vector<NamedTensor>& weights) {
  Columns columns;
  for (const auto& [name, tensor] : weights) {
    columns.emplace_back(name, Column::stacked(tensor.reshape(tensor.shape().stacked(1))));
  }
  return columns;
}

std::vector<NamedTensor> weights_of(const Dataset& dataset) {
  if (dataset.schema().empty()) return {};
  if (dataset.size() != 1) {
    fail(ErrorCode::mismatch, "this format holds a model's weights, which are one row, but the dataset has ",
         dataset.size(), " rows. Export it as .npz, or pack its arrays with --one-row.");
  }
  std::vector<NamedTensor> weights;
  const std::vector<Tensor> row = dataset.view_row(0);
  for (std::size_t field = 0; field < row.size(); ++field) {
    if (row[field].defined()) weights.push_back({dataset.schema()[field].name, row[field]});
  }
  return weights;
}

}  // namespace stoker
