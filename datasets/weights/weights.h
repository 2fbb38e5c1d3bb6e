#pragma once

#include <string>
#include <vector>

#include "stoker/dataset.h"
#include "stoker/tensor_proto.h"

// A model's weights are a dataset of one row.
namespace stoker {

// The metadata that holds all of an ONNX model but its weights.
inline constexpr std::string_view kOnnxModelKey = "onnx.model";

// Shares the tensors' bytes.
Columns as_one_row(const std::vector<NamedTensor>& weights);

// The row's tensors, in the schema's order. Each is read when first used. Throws unless there is just one row.
std::vector<NamedTensor> weights_of(const Dataset& dataset);

}  // namespace stoker
