#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "stoker/tensor.h"
#include "stoker/tensor_map.h"

// Tensors to and from ONNX's TensorProto, in its wire format. For real onnx::TensorProto objects, see onnx.h.
namespace stoker {

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

enum class ProtoEncoding : std::uint8_t {
  raw,    // `raw_data`.
  typed,  // The list that ONNX gives the dtype, such as `float_data` or `int32_data`.
};

// Where in a file a tensor's bytes lie. The location is relative to the model's folder.
struct ExternalData {
  std::string location;
  std::uint64_t offset = 0;
};

// Both string and bytes become STRING, in `string_data`. Throws past protobuf's limit of 2 GiB.
std::string to_tensor_proto(const Tensor& tensor, std::string_view name = {},
                            ProtoEncoding encoding = ProtoEncoding::raw);
// A TensorProto that points to the tensor's bytes, which the caller writes there.
std::string to_tensor_proto(const Tensor& tensor, std::string_view name, const ExternalData& where);

// Reads any encoding into a private tensor. STRING becomes string, or bytes if it is not all UTF-8.
// External data needs `folder`, and must lie inside it. Throws unless the data fits the dimensions.
NamedTensor from_tensor_proto(std::string_view wire, const std::optional<std::filesystem::path>& folder = {});

// From names to serialized TensorProtos.
using TensorProtoMap = std::map<std::string, std::string, std::less<>>;

TensorProtoMap to_tensor_protos(const TensorMap& row, ProtoEncoding encoding = ProtoEncoding::raw);
// The names are the map's keys.
TensorMap from_tensor_protos(const TensorProtoMap& protos, const std::optional<std::filesystem::path>& folder = {});

}  // namespace stoker
