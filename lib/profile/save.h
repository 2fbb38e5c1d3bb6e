#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace stoker {

enum class ProfileFormat : std::uint8_t { cost_graph, dot, text, svg };

// By the extension, in any letter case. Throws if it is unknown.
ProfileFormat profile_format(const std::filesystem::path& path);

// Throws if `path` holds anything but an earlier profile.
void expect_replaceable(const std::filesystem::path& path);

void write_profile_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace stoker
