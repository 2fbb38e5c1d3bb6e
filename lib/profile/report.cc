#include <algorithm>
#include <array>
#include <iomanip>
#include <span>
#include <sstream>

#include "lib/tensor/message.h"
#include "stoker/profile.h"

// A profile as text and as a picture.
namespace stoker {
namespace {

// Three significant digits, in the largest unit that leaves a whole part.
std::string scaled(double value, std::span<const std::string_view> units) {
  std::size_t unit = 0;
  for (; value >= 999.5 && unit + 1 < units.size(); ++unit) value /= 1000;
  const int decimals = unit == 0 || value >= 99.95 ? 0 : (value >= 9.995 ? 1 : 2);
  return message(std::fixed, std::setprecision(decimals), value, ' ', units[unit]);
}

std::string time_of(const CostGraph::Node& node) {
  constexpr std::array<std::string_view, 3> kUnits{"us", "ms", "s"};
  return scaled(static_cast<double>(node.compute_cost), kUnits);
}

std::string size_of(const CostGraph::Output& output) {
  constexpr std::array<std::string_view, 5> kUnits{"B", "kB", "MB", "GB", "TB"};
  return scaled(static_cast<double>(output.size), kUnits);
}

// A step's share of the loader's work, or the share of the loop's time for "wait" and "consumer".
std::string share_of(const CostGraph& graph, const CostGraph::Node& node) {
  const std::int32_t wait = graph.node("wait").id;
  std::int64_t total = 0;
  for (const auto& other : graph.nodes) total += (other.id < wait) == (node.id < wait) ? other.compute_cost : 0;
  return message(total == 0 ? 0 : (100 * node.compute_cost + total / 2) / total, '%');
}

std::string counted(std::int64_t count, std::string_view one, std::string_view many) {
  return message(count, ' ', count == 1 ? one : many);
}

std::string heading(const LoaderCosts& costs) {
  return message(counted(costs.rows, "row", "rows"), " in ", counted(costs.batches, "batch", "batches"), " on ",
                 counted(costs.threads, "thread", "threads"));
}

std::string verdict(const Profile& profile) {
  if (profile.bottleneck().empty()) return profile.advice();
  return message("Bottleneck: ", profile.bottleneck(), ". ", profile.advice());
}

// For the inside of an HTML-like label, where Graphviz also expands backslashes.
std::string escaped(std::string_view text) {
  std::string out;
  for (const char c : text) {
    if (c == '&' || c == '<' || c == '>') {
      out += message("&#", int{c}, ';');
    } else {
      out.append(c == '\\' ? 2 : 1, c);
    }
  }
  return out;
}

// Warm data skips the disk, and uncompressed data skips decoding.
bool is_unused(const CostGraph::Node& node) {
  return (node.name == "disk" || node.name == "decode") && node.compute_cost == 0 && node.outputs.front().size == 0;
}

void draw(std::ostream& out, const Profile& profile, const CostGraph::Node& node) {
  out << "    n" << node.id << " [label=<<b>" << escaped(node.name) << "</b><br/><font point-size=\"11\">"
      << time_of(node) << " &#183; " << share_of(profile.graph(), node) << "</font>>";
  if (node.name == profile.bottleneck()) {
    out << R"(, fillcolor="#ffe3d1", color="#d9480f", penwidth=2)";
  } else if (is_unused(node)) {
    out << R"(, color="#d0d7de", fontcolor="#8c959f")";
  }
  out << "];\n";
}

}  // namespace

std::string Profile::text() const {
  std::size_t width = 0;
  for (const auto& node : graph_.nodes) width = std::max(width, node.name.size());
  std::ostringstream out;
  out << heading(costs_) << '\n';
  for (const auto& node : graph_.nodes) {
    if (node.id == 0) out << "Loader, all threads:\n";
    if (node.name == "wait") out << "Your loop:\n";
    out << "  " << node.name << std::setw(static_cast<int>(width - node.name.size()) + 10) << time_of(node)
        << std::setw(6) << share_of(graph_, node);
    if (node.name != "wait" && !node.outputs.empty()) out << std::setw(10) << size_of(node.outputs.front());
    out << '\n';
  }
  out << verdict(*this) << '\n';
  return std::move(out).str();
}

std::string Profile::dot() const {
  std::ostringstream out;
  out << R"(digraph profile {
  graph [rankdir=LR, fontname="Helvetica", fontsize=12, fontcolor="#1f2328", nodesep=0.25, ranksep=0.2, pad=0.15];
  node [shape=box, style="rounded,filled", fillcolor=white, color="#57606a", fontcolor="#1f2328",
        fontname="Helvetica", fontsize=13, margin="0.14,0.1"];
  edge [color="#57606a", fontcolor="#57606a", fontname="Helvetica", fontsize=10, arrowsize=0.7];
  labeljust=l;
  label=<)"
      << escaped(verdict(*this)) << ">;\n";
  const auto cluster = [&](std::string_view name, const std::string& title, std::span<const CostGraph::Node> nodes) {
    out << "  subgraph cluster_" << name << " {\n    label=\"" << title << "\";\n"
        << R"(    labelloc=t; style="rounded,filled"; color="#f1f4f7"; fontcolor="#57606a"; margin=14;)" << '\n';
    for (const auto& node : nodes) draw(out, *this, node);
    out << "  }\n";
  };
  const std::int32_t wait = graph_.node("wait").id;
  cluster("loader", "Loader: " + heading(costs_), std::span(graph_.nodes).first(wait));
  cluster("loop", "Your loop", std::span(graph_.nodes).subspan(wait));
  for (const auto& node : graph_.nodes) {
    for (const CostGraph::Input& input : node.inputs) {
      const std::int64_t size = graph_.source(input).size;
      out << "  n" << input.preceding_node << " -> n" << node.id;
      if (is_unused(node) || is_unused(graph_.node(input.preceding_node))) {
        out << R"( [color="#c4ccd4"])";
      } else if (size > 0) {
        out << " [label=\" " << size_of(graph_.source(input)) << "   \"]";
      }
      out << ";\n";
    }
  }
  out << "}\n";
  return std::move(out).str();
}

}  // namespace stoker
