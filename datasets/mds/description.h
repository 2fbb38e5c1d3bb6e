#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The JSON in index.json, and at the head of each shard.
namespace stoker::mds {

inline constexpr std::string_view kIndexFile = "index.json";

struct ColumnSpec {
  std::string name;
  std::string encoding;
  std::uint32_t size = 0;  // 0 if each sample gives its own.
};

std::vector<ColumnSpec> parse_columns(std::string_view config);

bool has_index(const std::filesystem::path& folder);
// For each shard that the index lists, the plain file or else the compressed one. Checks their sizes.
std::vector<std::filesystem::path> list_shards(const std::filesystem::path& folder);

}  // namespace stoker::mds
