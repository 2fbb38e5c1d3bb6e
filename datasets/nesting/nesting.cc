#include "datasets/nesting/nesting.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "stoker/limits.h"

namespace stoker {

std::string lengths_name(const std::string& field, std::size_t level) {
  return field + ".lengths" + (level == 0 ? "" : std::to_string(level + 1));
}

std::string valid_name(const std::string& field) { return field + ".valid"; }

std::string encode_path(const NestedPath& path) {
  nlohmann::json steps;
  for (const PathStep& step : path) steps.push_back(nlohmann::json::array({step.name, step.lists}));
  return steps.dump();
}

NestedPath parse_path(std::string_view text) {
  NestedPath path;
  try {
    for (const nlohmann::json& step : nlohmann::json::parse(text)) path.push_back({step.at(0), step.at(1)});
  } catch (const nlohmann::json::exception&) {
    return {};
  }
  const bool too_deep =
      path.size() > kMaxRank || std::ranges::any_of(path, [](const PathStep& step) { return step.lists > kMaxRank; });
  return too_deep ? NestedPath() : path;
}

std::string dotted(const NestedPath& path) {
  std::string name;
  for (const PathStep& step : path) name += (&step == path.data() ? "" : ".") + step.name;
  return name;
}

}  // namespace stoker
