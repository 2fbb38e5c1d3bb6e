#include "stoker/cost_graph.h"

#include "lib/profile/cost_graph.pb.h"
#include "lib/tensor/message.h"
#include "stoker/limits.h"

namespace stoker {

const CostGraph::Node& CostGraph::node(std::int32_t id) const {
  for (const Node& node : nodes) {
    if (node.id == id) return node;
  }
  fail(ErrorCode::not_found, "the cost graph has no node with the id ", id);
}

const CostGraph::Node& CostGraph::node(std::string_view name) const {
  for (const Node& node : nodes) {
    if (node.name == name) return node;
  }
  fail(ErrorCode::not_found, "the cost graph has no node named ", in_quotes(name));
}

const CostGraph::Output& CostGraph::source(const Input& input) const {
  const Node& from = node(input.preceding_node);
  if (input.preceding_port < 0 || input.preceding_port >= std::ssize(from.outputs)) {
    fail(ErrorCode::out_of_range, "the node ", in_quotes(from.name), " has no output ", input.preceding_port);
  }
  return from.outputs[input.preceding_port];
}

std::string CostGraph::serialize() const {
  costs::Graph graph;
  for (const Node& node : nodes) {
    if (!is_utf8(node.name) || !is_utf8(node.device)) {
      fail(ErrorCode::invalid_argument, "the name and device of the node ", in_quotes(node.name), " must be UTF-8");
    }
    costs::Node& out = *graph.add_node();
    out.set_name(node.name);
    out.set_device(node.device);
    out.set_id(node.id);
    out.set_compute_cost(node.compute_cost);
    out.set_is_final(node.is_final);
    out.mutable_control_input()->Add(node.control_inputs.begin(), node.control_inputs.end());
    for (const Input& input : node.inputs) {
      costs::Input& info = *out.add_input_info();
      info.set_preceding_node(input.preceding_node);
      info.set_preceding_port(input.preceding_port);
    }
    for (const Output& output : node.outputs) {
      costs::Output& info = *out.add_output_info();
      info.set_size(output.size);
      info.set_alias_input_port(output.alias_input_port);
    }
  }
  return graph.SerializeAsString();
}

CostGraph CostGraph::parse(std::string_view wire) {
  costs::Graph parsed;
  if (wire.size() > kMaxHeaderBytes || !parsed.ParseFromArray(wire.data(), static_cast<int>(wire.size()))) {
    fail(ErrorCode::corrupt, "the bytes are not a CostGraphDef");
  }
  CostGraph graph;
  for (const costs::Node& in : parsed.node()) {
    Node& node = graph.nodes.emplace_back(Node{.name = in.name(),
                                               .device = in.device(),
                                               .id = in.id(),
                                               .control_inputs = {in.control_input().begin(), in.control_input().end()},
                                               .compute_cost = in.compute_cost(),
                                               .is_final = in.is_final()});
    for (const auto& info : in.input_info()) node.inputs.push_back({info.preceding_node(), info.preceding_port()});
    for (const auto& info : in.output_info()) node.outputs.push_back({info.size(), info.alias_input_port()});
  }
  return graph;
}

}  // namespace stoker
