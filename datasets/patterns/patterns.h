#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

// From the names that a user types to the paths that they stand for.
namespace stoker {

// The dataset that is being written, which is a source only where it is named itself.
struct OwnOutput {
  std::filesystem::path path{};  // Empty if there is none.
  std::function<void(const std::string&)> warn{};

  // Removes it, and any folder that holds nothing else, from what a pattern or a folder gave.
  void remove_from(std::vector<std::filesystem::path>& found) const;
};

// Braces, as in {a,b} and {00..15}, give their names in the order written, and each must exist. Wildcards give
// theirs in natural order. The name of something that exists is no pattern.
std::vector<std::filesystem::path> match(const std::filesystem::path& pattern, const OwnOutput& output);

}  // namespace stoker
