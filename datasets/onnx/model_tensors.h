#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "datasets/onnx/model.pb.h"

namespace stoker::interop {

// In the model that the metadata keeps, each weight has one `external_data` entry in place of its values. This is
// its key, and its value names the field.
inline constexpr std::string_view kFieldKey = "stoker.field";

struct ModelTensor {
  TensorProto* proto;
  bool is_initializer;
  std::string name;  // That of its node's output, or else its own.
};

// Every tensor in the model, in subgraphs and functions too. The main graph's initializers come first.
std::vector<ModelTensor> tensors_in(Model& model);

}  // namespace stoker::interop
