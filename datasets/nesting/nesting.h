#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

// How nested data lies in flat fields. A struct's members take dotted names. The elements of lists inside a
// list lie end to end, beside a field of their lengths. A null inside a list is a zero, beside a mask.
namespace stoker {

// `level` counts from 0, for the lists directly inside the outermost.
std::string lengths_name(const std::string& field, std::size_t level);
// The mask is false at the nulls. A row without any lacks it.
std::string valid_name(const std::string& field);

// A column or a struct's member, and the levels of lists between it and the next struct or the values.
struct PathStep {
  std::string name;
  std::size_t lists = 0;
};
using NestedPath = std::vector<PathStep>;

// In a field's metadata: where its values lay before they were flattened.
inline constexpr std::string_view kNestedPathKey = "stoker.path";
std::string encode_path(const NestedPath& path);
// Empty if the text is not a path.
NestedPath parse_path(std::string_view text);
std::string dotted(const NestedPath& path);

}  // namespace stoker
