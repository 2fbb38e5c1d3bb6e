#pragma once

#include "lib/interop/tensor.pb.h"
#include "stoker/tensor.h"

// Values in the list that ONNX gives their dtype, such as `float_data` or `string_data`.
namespace stoker::interop {

// The entries in all the lists.
std::int64_t listed_count(const TensorProto& proto);

Tensor read_list(const TensorProto& proto, DType dtype, const Shape& shape);
void write_list(const Tensor& tensor, TensorProto& proto);

}  // namespace stoker::interop
