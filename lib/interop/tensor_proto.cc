#include "stoker/tensor_proto.h"

#include "lib/interop/proto_values.h"
#include "lib/interop/wire.h"
#include "lib/tensor/message.h"

namespace stoker {

std::string to_tensor_proto(const Tensor& tensor, std::string_view name, ProtoEncoding encoding) {
  interop::TensorProto proto = interop::describe(tensor, name);
  interop::write_values(tensor, encoding, proto);
  return interop::serialize(proto, "a TensorProto");
}

std::string to_tensor_proto(const Tensor& tensor, std::string_view name, const ExternalData& where) {
  interop::TensorProto proto = interop::describe(tensor, name);
  interop::write_location(tensor, where, proto);
  return interop::serialize(proto, "a TensorProto");
}

NamedTensor from_tensor_proto(std::string_view wire, const std::optional<std::filesystem::path>& folder) {
  interop::TensorProto proto;
  const auto raw = interop::parse_apart({bytes_of(wire)}, proto);
  std::optional<interop::ModelFolder> files;
  if (folder && proto.data_location() == interop::kExternal) files.emplace(*folder);
  const Tensor tensor = interop::read_values(proto, raw, files ? &*files : nullptr);
  return {proto.name(), tensor.writable() ? tensor : tensor.clone()};
}

TensorProtoMap to_tensor_protos(const TensorMap& row, ProtoEncoding encoding) {
  TensorProtoMap protos;
  for (const auto& [name, tensor] : row) protos.emplace(name, to_tensor_proto(tensor, name, encoding));
  return protos;
}

TensorMap from_tensor_protos(const TensorProtoMap& protos, const std::optional<std::filesystem::path>& folder) {
  TensorMap row;
  for (const auto& [name, wire] : protos) {
    try {
      row.put(name, from_tensor_proto(wire, folder).tensor);
    } catch (const Error& error) {
      fail(error.code(), "entry ", in_quotes(name), ": ", error.what());
    }
  }
  return row;
}

}  // namespace stoker
