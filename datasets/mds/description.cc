#include "datasets/mds/description.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "datasets/io/file.h"
#include "datasets/io/listing.h"
#include "lib/storage/mapping.h"
#include "lib/tensor/message.h"

namespace stoker::mds {
namespace {

using Json = nlohmann::json;

// Calls `read` with the parsed text. Depth is bounded, since copying or printing JSON recurses.
template <typename Read>
auto read_json(std::string_view text, std::string_view what, Read read) {
  try {
    return read(Json::parse(text, [what](int depth, Json::parse_event_t, Json&) {
      if (depth > 16) fail(ErrorCode::corrupt, what, " is nested too deeply");
      return true;
    }));
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    fail(ErrorCode::corrupt, what, " is damaged: ", printable(cause.substr(cause.find(' ') + 1, 200)));
  }
}

void check_kind(const Json& shard) {
  const std::string format = shard.at("format");
  if (format != "mds") fail(ErrorCode::unsupported, "its shards are ", in_quotes(format), ", not MDS");
  if (shard.at("version") != 2) fail(ErrorCode::unsupported, "only version 2 of MDS is known");
}

std::filesystem::path file_of(const std::filesystem::path& folder, const Json& entry) {
  const std::filesystem::path name = entry.at("basename").get<std::string>();
  if (name.is_absolute() || std::find(name.begin(), name.end(), "..") != name.end()) {
    fail(ErrorCode::corrupt, kIndexFile, " names ", name, ", which lies outside the folder");
  }
  return folder / name;
}

std::filesystem::path find_shard(const std::filesystem::path& folder, const Json& shard) {
  check_kind(shard);
  for (const char* form : {"raw_data", "zip_data"}) {
    if (shard.at(form).is_null()) continue;
    std::filesystem::path file = file_of(folder, shard[form]);
    if (!is_file(file)) continue;
    const std::uint64_t size = size_unless_folder(file).value_or(0);
    if (const std::uint64_t listed = shard[form].at("bytes"); size != listed) {
      fail(ErrorCode::corrupt, file, " has ", size, " bytes, and ", kIndexFile, " says ", listed);
    }
    return file;
  }
  fail(ErrorCode::not_found, file_of(folder, shard.at("raw_data")),
       " is missing. To pack only some shards, name their files.");
}

}  // namespace

std::vector<ColumnSpec> parse_columns(std::string_view config) {
  return read_json(config, "its list of columns", [](const Json& json) {
    check_kind(json);
    std::vector<ColumnSpec> columns;
    for (const Json& name : json.at("column_names")) {
      const Json& size = json.at("column_sizes").at(columns.size());
      columns.push_back(
          {name, json.at("column_encodings").at(columns.size()), size.is_null() ? 0 : size.get<std::uint32_t>()});
    }
    return columns;
  });
}

bool has_index(const std::filesystem::path& folder) {
  return is_file(folder / kIndexFile) && open_file(folder / kIndexFile)->peek(64).contains("\"shards\"");
}

std::vector<std::filesystem::path> list_shards(const std::filesystem::path& folder) {
  return read_json(map_file(folder / kIndexFile).text(), kIndexFile, [&](const Json& index) {
    std::vector<std::filesystem::path> shards;
    for (const Json& shard : index.at("shards")) shards.push_back(find_shard(folder, shard));
    return shards;
  });
}

}  // namespace stoker::mds
