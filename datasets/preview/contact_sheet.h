#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "stoker/dataset.h"

namespace stoker {

// Draws every row of each image-shaped field in a grid, and returns those fields' names. Such a field is
// numbers of shape [H,W], or with 1, 3 or 4 channels first or last. uint8 is drawn as it is; any other
// dtype is stretched over the range of the values drawn. It replaces a PNG file, and no other.
std::vector<std::string> save_contact_sheet(const Dataset& dataset, const std::filesystem::path& path);

}  // namespace stoker
