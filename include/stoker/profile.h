#pragma once

#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <string>

#include "stoker/cost_graph.h"
#include "stoker/loader_costs.h"

namespace stoker {

// Where a loader's time went, and what to change.
class Profile {
 public:
  explicit Profile(LoaderCosts costs);

  const LoaderCosts& costs() const { return costs_; }

  // The nodes are "order", "disk", "fetch", "decode", "collate", one for each stage, "wait" and "consumer".
  // No time is counted twice among those before "wait". A stage whose name is taken gets a number, as in "cast_2".
  const CostGraph& graph() const { return graph_; }

  // The name of the node that limits the loop, which is never "wait". Empty before the first batch.
  const std::string& bottleneck() const { return bottleneck_; }
  // One sentence on the option to change.
  std::string advice() const;

  // A small table of the costs, then the bottleneck and the advice.
  std::string text() const;
  // The same as a Graphviz graph.
  std::string dot() const;

  // By the extension: ".pb" is a CostGraphDef, ".dot" and ".gv" are dot(), and ".txt" is text().
  // The library starts no process, so ".svg" is left to the tool, the Python package and `dot -Tsvg`.
  void save(const std::filesystem::path& path) const;

 private:
  LoaderCosts costs_;
  CostGraph graph_;
  std::string bottleneck_;
};

std::ostream& operator<<(std::ostream& out, const Profile& profile);

}  // namespace stoker
