#include "lib/profile/save.h"

#include <strings.h>

#include <fstream>

#include "lib/tensor/message.h"
#include "stoker/profile.h"

namespace stoker {

ProfileFormat profile_format(const std::filesystem::path& path) {
  const auto is = [&](const char* extension) { return strcasecmp(path.extension().c_str(), extension) == 0; };
  if (is(".pb")) return ProfileFormat::cost_graph;
  if (is(".dot") || is(".gv")) return ProfileFormat::dot;
  if (is(".txt")) return ProfileFormat::text;
  if (is(".svg")) return ProfileFormat::svg;
  fail(ErrorCode::invalid_argument, path, ": a profile's name must end in .pb, .dot, .gv, .svg or .txt");
}

void write_profile_file(const std::filesystem::path& path, std::string_view contents) {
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
