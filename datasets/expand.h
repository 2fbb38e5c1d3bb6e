#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "datasets/format/format.h"

namespace stoker {

// One thing to open.
struct SourceFile {
  std::filesystem::path path;
  const Format* format = nullptr;
  std::string name;  // The user's, which may be empty.
};

// Replaces patterns and folders of files by what they hold, in natural order, and finds each one's format.
// They leave out `destination`, which may be empty.
std::vector<SourceFile> expand_inputs(std::vector<Input> inputs, const SourceOptions& options,
                                      const std::filesystem::path& destination);

}  // namespace stoker
