#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace stoker {

// What each step of a computation cost, and what it fed. The counterpart of tensorflow::CostGraphDef.
struct CostGraph {
  // Output number `preceding_port` of the node whose id is `preceding_node`.
  struct Input {
    std::int32_t preceding_node = 0;
    std::int32_t preceding_port = 0;

    friend bool operator==(const Input&, const Input&) = default;
  };

  struct Output {
    std::int64_t size = 0;               // In bytes.
    std::int64_t alias_input_port = -1;  // The input whose memory this is, or -1.

    friend bool operator==(const Output&, const Output&) = default;
  };

  struct Node {
    std::string name{};
    std::string device{};
    std::int32_t id = 0;
    std::vector<Input> inputs{};
    std::vector<Output> outputs{};
    std::vector<std::int32_t> control_inputs{};  // The ids of nodes that must run first.
    std::int64_t compute_cost = 0;               // In microseconds.
    bool is_final = false;

    friend bool operator==(const Node&, const Node&) = default;
  };

  // These throw if there is no such node, or no such output.
  const Node& node(std::int32_t id) const;
  const Node& node(std::string_view name) const;
  const Output& source(const Input& input) const;

  // CostGraphDef's wire format. Parsing skips the fields that have no member here.
  std::string serialize() const;
  static CostGraph parse(std::string_view wire);

  friend bool operator==(const CostGraph&, const CostGraph&) = default;

  std::vector<Node> nodes{};
};

}  // namespace stoker
