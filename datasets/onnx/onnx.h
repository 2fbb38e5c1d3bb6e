#pragma once

#include "datasets/format/format.h"

namespace stoker {

// A model, as one row of weights with the graph in the metadata.
Format onnx_format();
// One TensorProto in a file.
Format tensor_proto_format();

void write_onnx_model(const Dataset& dataset, Destination& destination);

}  // namespace stoker
