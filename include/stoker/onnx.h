#pragma once

#include <onnx/onnx_pb.h>

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "stoker/error.h"
#include "stoker/tensor_proto.h"

// Tensors to and from the real onnx::TensorProto. Header-only: your program links ONNX, and Stoker does not.
namespace stoker {

using OnnxTensor = ONNX_NAMESPACE::TensorProto;
// What ONNX's shape inference takes.
using OnnxTensorsByName = std::unordered_map<std::string, const OnnxTensor*>;

// Replaces what `proto` holds.
inline void to_onnx(const Tensor& tensor, std::string_view name, OnnxTensor& proto,
                    ProtoEncoding encoding = ProtoEncoding::raw) {
  if (!proto.ParseFromString(to_tensor_proto(tensor, name, encoding))) {
    throw Error(ErrorCode::unsupported, "this release of ONNX cannot parse the tensor");
  }
}

inline OnnxTensor to_onnx(const Tensor& tensor, std::string_view name = {},
                          ProtoEncoding encoding = ProtoEncoding::raw) {
  OnnxTensor proto;
  to_onnx(tensor, name, proto, encoding);
  return proto;
}

// See from_tensor_proto.
inline Tensor from_onnx(const OnnxTensor& proto, const std::optional<std::filesystem::path>& folder = {}) {
  return from_tensor_proto(proto.SerializeAsString(), folder).tensor;
}

// A null entry is left out.
inline TensorMap from_onnx(const OnnxTensorsByName& protos, const std::optional<std::filesystem::path>& folder = {}) {
  TensorMap row;
  for (const auto& [name, proto] : protos) {
    if (proto != nullptr) row.put(name, from_onnx(*proto, folder));
  }
  return row;
}

// A row as TensorProtos, which it owns. Moving it keeps the pointers valid.
class OnnxTensorMap {
 public:
  explicit OnnxTensorMap(const TensorMap& row, ProtoEncoding encoding = ProtoEncoding::raw) {
    for (const auto& [name, tensor] : row) {
      OnnxTensor& proto = protos_[name];
      to_onnx(tensor, name, proto, encoding);
      by_name_.emplace(name, &proto);
    }
  }
  OnnxTensorMap(const OnnxTensorMap&) = delete;
  OnnxTensorMap& operator=(const OnnxTensorMap&) = delete;
  OnnxTensorMap(OnnxTensorMap&&) = default;
  OnnxTensorMap& operator=(OnnxTensorMap&&) = default;
  ~OnnxTensorMap() = default;

  const OnnxTensorsByName& by_name() const& { return by_name_; }
  const OnnxTensorsByName& by_name() const&& = delete;

 private:
  std::map<std::string, OnnxTensor> protos_;
  OnnxTensorsByName by_name_;
};

}  // namespace stoker
