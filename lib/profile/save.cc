#include "lib/profile/save.h"

#include <strings.h>

#include <fstream>
#include <sstream>

#include "lib/tensor/message.h"
#include "stoker/profile.h"

namespace stoker {
namespace {

constexpr std::uintmax_t kLargestProfile = std::uintmax_t{16} << 20;

bool is_profile_graph(std::string_view wire) {
  try {
    const CostGraph graph = CostGraph::parse(wire);
    return !graph.nodes.empty() && graph.nodes.front().name == "order" && graph.nodes.back().name == "consumer";
  } catch (const Error&) {
    return false;
  }
}

// Both ends count, since notes may have a profile pasted into them.
bool is_profile_text(std::string_view text) {
  const std::string_view after_heading = text.substr(text.find('\n') + 1);
  const std::string_view verdict = text.substr(text.rfind('\n', text.size() - 2) + 1);
  return after_heading.starts_with("Loader, all threads:\n") &&
         (verdict.starts_with("Bottleneck: ") || verdict.starts_with(Profile(LoaderCosts{}).advice()));
}

bool is_profile(ProfileFormat format, std::string_view contents) {
  const auto has = [&](std::string_view part) { return contents.contains(part); };
  switch (format) {
    case ProfileFormat::cost_graph:
      return is_profile_graph(contents);
    case ProfileFormat::dot:
      return contents.starts_with("digraph profile {") && has("subgraph cluster_loader");
    case ProfileFormat::text:
      return is_profile_text(contents);
    case ProfileFormat::svg:
      return has("<title>profile</title>") && has("<title>cluster_loader</title>");
  }
  return false;
}

}  // namespace

ProfileFormat profile_format(const std::filesystem::path& path) {
  const auto is = [&](const char* extension) { return strcasecmp(path.extension().c_str(), extension) == 0; };
  if (is(".pb")) return ProfileFormat::cost_graph;
  if (is(".dot") || is(".gv")) return ProfileFormat::dot;
  if (is(".txt")) return ProfileFormat::text;
  if (is(".svg")) return ProfileFormat::svg;
  fail(ErrorCode::invalid_argument, path, ": a profile's name must end in .pb, .dot, .gv, .svg or .txt");
}

void expect_replaceable(const std::filesystem::path& path) {
  std::error_code no_regular_file;
  const std::uintmax_t size = std::filesystem::file_size(path, no_regular_file);
  if (no_regular_file || size == 0) return;
  std::ostringstream contents;
  if (size <= kLargestProfile) contents << std::ifstream(path, std::ios::binary).rdbuf();
  if (!is_profile(profile_format(path), contents.view())) {
    fail(ErrorCode::already_exists, path, ": it exists, and is not a profile. Remove it, or choose another name.");
  }
}

void write_profile_file(const std::filesystem::path& path, std::string_view contents) {
  expect_replaceable(path);
  std::ofstream file(path, std::ios::binary);
  file << contents;
  file.close();
  if (!file) fail_system(path, "write the profile");
}

void Profile::save(const std::filesystem::path& path) const {
  switch (profile_format(path)) {
    case ProfileFormat::cost_graph:
      return write_profile_file(path, graph_.serialize());
    case ProfileFormat::dot:
      return write_profile_file(path, dot());
    case ProfileFormat::text:
      return write_profile_file(path, text());
    case ProfileFormat::svg:
      fail(ErrorCode::unsupported, path,
           ": the library cannot run Graphviz. Save a .dot file, and run `dot -Tsvg` on it.");
  }
}

}  // namespace stoker
