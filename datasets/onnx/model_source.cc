#include <map>
#include <optional>

#include "datasets/onnx/model_tensors.h"
#include "datasets/onnx/onnx.h"
#include "datasets/weights/weights.h"
#include "lib/interop/proto_values.h"
#include "lib/interop/wire.h"
#include "lib/storage/mapping.h"
#include "lib/tensor/message.h"

namespace stoker {
namespace {

constexpr std::string_view kWhat = "an ONNX model";

// Returns the `raw_data` of the main graph's initializers, which is most of a model, where it lies.
std::vector<std::optional<SharedBytes>> parse_model(const SharedBytes& file, interop::Model& model) {
  const interop::Split graphs = interop::split_field(file.text(), interop::Model::kGraphFieldNumber, kWhat);
  interop::parse(graphs.rest, model, kWhat);
  if (graphs.values.size() != 1 || !model.has_ir_version()) fail(ErrorCode::corrupt, "not ", kWhat, ", or cut short");
  if (model.ir_version() >= 3 && model.opset_import().empty()) {
    fail(ErrorCode::corrupt, "the model names no operator set, so it may be cut short");
  }
  const interop::Split tensors = interop::split_field(graphs.values[0], interop::Graph::kInitializerFieldNumber, kWhat);
  interop::parse(tensors.rest, *model.mutable_graph(), kWhat);
  std::vector<std::optional<SharedBytes>> raw;
  raw.reserve(tensors.values.size());
  for (const std::string_view wire : tensors.values) {
    raw.push_back(interop::parse_apart(file.part(wire), *model.mutable_graph()->add_initializer()));
  }
  return raw;
}

// Subgraphs may use the same name. `uses` holds each name that is taken, with the last number put after it.
std::string free_name(const std::string& wanted, std::map<std::string, int>& uses) {
  const std::string base = wanted.empty() ? "tensor" : wanted;
  std::string name = base;
  while (!uses.emplace(name, 1).second) name = message(base, '#', ++uses[base]);
  return name;
}

std::unique_ptr<Source> open_model(const std::filesystem::path& path, const SourceOptions& /*options*/) {
  interop::Model model;
  auto raw = parse_model(map_file(path), model);
  const std::vector<interop::ModelTensor> tensors = interop::tensors_in(model);
  raw.resize(tensors.size());

  auto folder = interop::ModelFolder::of(path);
  std::vector<NamedTensor> weights;
  std::map<std::string, int> uses;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    interop::TensorProto& proto = *tensors[i].proto;
    // An operator's constants stay in the graph, unless they lie in a file that the dataset would not have.
    if (!tensors[i].is_initializer && proto.data_location() != interop::kExternal) continue;
    weights.push_back({free_name(tensors[i].name, uses), interop::read_values(proto, raw[i], &folder)});
    interop::clear_values(proto);
    interop::Entry& entry = *proto.add_external_data();
    entry.set_key(std::string(interop::kFieldKey));
    entry.set_value(weights.back().name);
  }
  if (weights.empty()) fail(ErrorCode::unsupported, "the model has no initializers, so there are no weights to pack");
  return source_of(as_one_row(weights), {{std::string(kOnnxModelKey), interop::serialize(model, kWhat)}});
}

}  // namespace

Format onnx_format() {
  return {.name = "onnx", .extensions = {".onnx"}, .seeks = true, .open = open_model, .sink = write_onnx_model};
}

}  // namespace stoker
