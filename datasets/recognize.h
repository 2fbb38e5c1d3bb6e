#pragma once

#include <filesystem>
#include <string_view>

#include "datasets/format/format.h"

namespace stoker {

// A format that can be read. Throws if there is none of this name.
const Format& format_named(std::string_view name);

// The one with the longest extension that the name ends with, or null.
const Format* format_by_extension(const std::filesystem::path& path);

// The format of a file or folder, by its name or else its first bytes, or null.
const Format* recognize(const std::filesystem::path& path);

}  // namespace stoker
