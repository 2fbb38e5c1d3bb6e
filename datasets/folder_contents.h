#pragma once

#include <filesystem>
#include <vector>

#include "stoker/source.h"

// Telling a folder's rows from what else it holds.
namespace stoker {

// A folder that is no source of a known format.
bool is_class(const std::filesystem::path& entry);

// Removes what describes the data beside it, with a warning for each.
void remove_notes(std::vector<std::filesystem::path>& entries, const SourceOptions& options);

// Throws if a folder that has folders looks more like data files or splits than like classes.
void check_classes(const std::filesystem::path& folder, const std::vector<std::filesystem::path>& entries);

// Throws if the destination's files would be read as rows of a class.
void check_outside_classes(const std::filesystem::path& folder, const std::filesystem::path& destination);

}  // namespace stoker
