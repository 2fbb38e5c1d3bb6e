#include "datasets/onnx/model_tensors.h"

namespace stoker::interop {
namespace {

// The recursion is as deep as the model, which protobuf's parser limits.
// NOLINTBEGIN(misc-no-recursion)
struct Finder {
  void add(TensorProto& proto, bool is_initializer, const std::string& otherwise) {
    const bool named = !proto.name().empty() && (is_initializer || otherwise.empty());
    found.push_back({&proto, is_initializer, named ? proto.name() : otherwise});
  }

  void search(SparseTensor& sparse, const std::string& name) {
    if (sparse.has_values()) add(*sparse.mutable_values(), false, name);
    if (sparse.has_indices()) add(*sparse.mutable_indices(), false, name);
  }

  void search(Attribute& attribute, const std::string& name) {
    if (attribute.has_t()) add(*attribute.mutable_t(), false, name);
    for (TensorProto& proto : *attribute.mutable_tensors()) add(proto, false, name);
    if (attribute.has_sparse_tensor()) search(*attribute.mutable_sparse_tensor(), name);
    for (SparseTensor& sparse : *attribute.mutable_sparse_tensors()) search(sparse, name);
    if (attribute.has_g()) search(*attribute.mutable_g());
    for (Graph& graph : *attribute.mutable_graphs()) search(graph);
  }

  void search(Node& node) {
    for (Attribute& attribute : *node.mutable_attribute())
      search(attribute, node.output().empty() ? "" : node.output(0));
  }

  void search(Graph& graph) {
    for (TensorProto& proto : *graph.mutable_initializer()) add(proto, true, "");
    for (SparseTensor& sparse : *graph.mutable_sparse_initializer()) search(sparse, "");
    for (Node& node : *graph.mutable_node()) search(node);
  }

  std::vector<ModelTensor> found;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

std::vector<ModelTensor> tensors_in(Model& model) {
  Finder finder;
  finder.search(*model.mutable_graph());
  for (TrainingInfo& training : *model.mutable_training_info()) {
    if (training.has_initialization()) finder.search(*training.mutable_initialization());
    if (training.has_algorithm()) finder.search(*training.mutable_algorithm());
  }
  for (Function& function : *model.mutable_functions()) {
    for (Node& node : *function.mutable_node()) finder.search(node);
    for (Attribute& attribute : *function.mutable_attribute_proto()) finder.search(attribute, "");
  }
  return std::move(finder.found);
}

}  // namespace stoker::interop
