#include <algorithm>
#include <map>

#include "datasets/format/blocks.h"
#include "datasets/onnx/model_tensors.h"
#include "datasets/onnx/onnx.h"
#include "datasets/weights/weights.h"
#include "lib/interop/proto_values.h"
#include "lib/interop/wire.h"
#include "lib/tensor/bits.h"
#include "lib/tensor/message.h"
#include "lib/tensor/value_layout.h"
#include "stoker/limits.h"

namespace stoker {
namespace {

constexpr std::string_view kWhat = "an ONNX model";
// As the onnx package does, small tensors stay inline, where shape inference can read them.
constexpr std::uint64_t kLeastExternal = 1024;
constexpr std::uint64_t kExternalAlignment = 4096;

struct Slot {
  interop::TensorProto* proto;
  Tensor tensor;
};

// For a dataset without a graph: a model whose outputs are its weights.
std::vector<Slot> make_bare_model(const std::vector<NamedTensor>& weights, interop::Model& model) {
  interop::Graph& graph = *model.mutable_graph();
  graph.set_name("weights");
  std::vector<Slot> slots;
  int later_releases = 0;  // Than ONNX 1.16, that the dtypes need.
  for (const auto& [name, tensor] : weights) {
    interop::TensorProto& proto = *graph.add_initializer() = interop::describe(tensor, name);
    slots.push_back({&proto, tensor});
    interop::ValueInfo& output = *graph.add_output();
    output.set_name(name);
    auto& type = *output.mutable_type()->mutable_tensor_type();
    type.set_elem_type(proto.data_type());
    auto& shape = *type.mutable_shape();
    for (const std::int64_t dim : tensor.shape()) shape.add_dim()->set_dim_value(dim);
    if (tensor.dtype() == DType::float4_e2m1fn) later_releases = std::max(later_releases, 1);
    if (tensor.dtype() == DType::float8_e8m0fnu) later_releases = 2;
  }
  model.set_producer_name("stoker");
  model.set_ir_version(10 + later_releases);
  model.add_opset_import()->set_version(later_releases == 0 ? 21 : 22 + later_releases);
  return slots;
}

// Pairs the weights with their places in the graph, which must take them all as they are.
std::vector<Slot> find_slots(const std::vector<NamedTensor>& weights, interop::Model& model) {
  std::map<std::string, Tensor> left;
  for (const auto& [name, tensor] : weights) left.emplace(name, tensor);
  std::vector<Slot> slots;
  for (const interop::ModelTensor& place : interop::tensors_in(model)) {
    interop::TensorProto& proto = *place.proto;
    if (proto.external_data_size() != 1 || proto.external_data(0).key() != interop::kFieldKey) continue;
    const std::string name = proto.external_data(0).value();
    const auto weight = left.extract(name);
    if (weight.empty())
      fail(ErrorCode::not_found, "the model's graph needs the field ", in_quotes(name), ", which is missing");
    const Tensor& tensor = weight.mapped();
    const Shape shape(std::span(proto.dims().data(), proto.dims_size()));
    if (interop::describe(tensor, name).data_type() != proto.data_type() || tensor.shape() != shape) {
      fail(ErrorCode::mismatch, "field ", in_quotes(name), " is ", type_name(tensor.dtype(), tensor.shape()),
           ", but the model's graph needs ",
           type_name(dtype_numbered(proto.data_type()).value_or(DType::bytes), shape));
    }
    proto.clear_external_data();
    slots.push_back({&proto, tensor});
  }
  if (!left.empty()) {
    fail(ErrorCode::mismatch, "the model's graph has no place for the field ", in_quotes(left.begin()->first),
         ". Leave it out with --fields.");
  }
  return slots;
}

std::uint64_t size_of(const Tensor& tensor) {
  return is_text(tensor.dtype()) ? tensor.bytes().size() : byte_size(tensor.dtype(), tensor.shape());
}

}  // namespace

void write_onnx_model(const Dataset& dataset, Destination& destination) {
  const std::vector<NamedTensor> weights = weights_of(dataset);
  interop::Model model;
  const auto kept = dataset.metadata().find(kOnnxModelKey);
  if (kept != dataset.metadata().end()) interop::parse(kept->second, model, kWhat);
  const std::vector<Slot> slots = model.has_graph() ? find_slots(weights, model) : make_bare_model(weights, model);

  constexpr std::uint64_t kFraming = 64;  // More than the tags and lengths that one tensor's values add.
  std::uint64_t total = model.ByteSizeLong();
  for (const Slot& slot : slots) total += size_of(slot.tensor) + kFraming;
  const bool too_large = total > kMaxHeaderBytes - kFraming;

  ExternalData next{destination.path().filename().string() + ".data"};
  Output* data = too_large ? &destination.sibling(next.location) : nullptr;
  std::uint64_t done = 0;
  for (const auto& [proto, tensor] : slots) {
    const std::uint64_t size = size_of(tensor);
    if (too_large && size >= kLeastExternal && !is_text(tensor.dtype())) {
      const std::uint64_t gap = round_up(next.offset, kExternalAlignment) - next.offset;
      data->write_text(std::string(gap, '\0'));
      data->write(tensor.bytes());
      next.offset += gap;
      interop::write_location(tensor, next, *proto);
      next.offset += size;
    } else {
      interop::write_values(tensor, ProtoEncoding::raw, *proto);
    }
    done += size;
    destination.advance(share_of(done, total));
  }
  destination.file().write_text(interop::serialize(model, kWhat));
}

}  // namespace stoker
