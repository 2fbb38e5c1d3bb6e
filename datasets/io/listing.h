#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stoker {

inline constexpr std::string_view kMacOsFolder = "__MACOSX";  // What macOS adds to an archive.

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

// In each of its numbers.
std::string without_leading_zeros(std::string_view text);

// Compares runs of digits as numbers, so that "2" comes before "10".
bool naturally_before(std::string_view a, std::string_view b);
void sort_naturally(std::vector<std::filesystem::path>& paths);

// A folder's entries in natural order, without those that Unix or Windows would hide.
std::vector<std::filesystem::path> list_entries(const std::filesystem::path& folder);

// The same as bare names, which is quicker.
std::vector<std::string> list_names(const std::filesystem::path& folder);

// Follows symbolic links, and throws for what is missing or out of reach.
std::optional<std::uint64_t> size_unless_folder(const std::string& path);

// These follow symbolic links, and are false for what is missing or out of reach.
bool is_there(const std::filesystem::path& path);
bool is_folder(const std::filesystem::path& path);
bool is_file(const std::filesystem::path& path);

}  // namespace stoker
