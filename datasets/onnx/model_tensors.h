#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "datasets/onnx/model.pb.h"

namespace stoker::interop {

// The dataset's metadata holds the model under this name, without its weights' values. Each weight has
// one `external_data` entry instead, whose key is kFieldKey and whose value names its field.
inline constexpr std::string_view kModelKey = "onnx.model";
inline constexpr std::string_view kFieldKey = "stoker.field";

struct ModelTensor {
  TensorProto* proto;
  bool is_initializer;
  std::string name;  // That of its node's output, or else its own.
};

// Every tensor in the model, in subgraphs and functions too. The main graph's initializers come first.
std::vector<ModelTensor> tensors_in(Model& model);

}  // namespace stoker::interop
