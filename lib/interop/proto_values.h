#pragma once

#include <optional>

#include "lib/interop/model_folder.h"
#include "lib/interop/tensor.pb.h"
#include "stoker/tensor_proto.h"

// The one conversion between a Tensor and a TensorProto.
namespace stoker::interop {

inline constexpr int kExternal = 1;  // A `data_location`.

// Parses all but `raw_data`, and returns that where it lies.
std::optional<SharedBytes> parse_apart(const SharedBytes& wire, TensorProto& proto);

// The result shares `raw` or the external file, so it may be read-only and unaligned. Errors name the tensor.
Tensor read_values(const TensorProto& proto, const std::optional<SharedBytes>& raw, ModelFolder* folder);

// The name, type and dimensions.
TensorProto describe(const Tensor& tensor, std::string_view name);
void clear_values(TensorProto& proto);
// These add to a proto without values.
void write_values(const Tensor& tensor, ProtoEncoding encoding, TensorProto& proto);
void write_location(const Tensor& tensor, const ExternalData& where, TensorProto& proto);

}  // namespace stoker::interop
