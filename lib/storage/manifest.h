#pragma once

#include <cstdint>
#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "lib/storage/preamble.h"
#include "lib/storage/shard_header.h"
#include "stoker/schema.h"

namespace stoker {

inline constexpr std::string_view kJournalName = "stoker.journal";

// At least five digits.
std::string ordinal_name(std::size_t ordinal);
// "00003-0123456789abcdef.shard". A manifest holds no names, so it cannot lead outside its folder.
std::string shard_name(std::size_t ordinal, const ShardEntry& shard);
bool is_shard_name(std::string_view name);

// The names in a folder, sorted.
std::set<std::string> list_folder(const std::filesystem::path& folder);
// Those that are named like shards, in the order of their ordinals.
std::vector<std::string> list_shards(const std::filesystem::path& folder);

[[noreturn]] void fail_manifest_lost(const std::filesystem::path& folder);

struct Manifest {
  struct FieldTotals {
    std::uint64_t digest = 0;
    std::uint64_t value_bytes = 0;
    std::uint64_t stored_bytes = 0;
    std::set<std::string> encodings;
  };
  // The dataset as one commit left it: a digest for each field that it had.
  struct Commit {
    std::int64_t rows = 0;
    std::vector<std::uint64_t> digests;
  };

  // Throws if there is no whole dataset in the folder, and says what is there instead.
  // In place of a folder it takes the path of one shard, which is then all of the dataset.
  static Manifest read(const std::filesystem::path& folder);
  // The reverse of `encode`.
  static Manifest parse(const std::filesystem::path& path, std::string_view bytes);
  // `folder` is what `read` was given.
  std::filesystem::path shard_path(const std::filesystem::path& folder, std::size_t ordinal) const;
  // The bytes of the file at `path`.
  std::string encode(const std::filesystem::path& path) const;

  // Makes the schema cover `added` more rows, of these fields. Throws, naming `path`, if they clash with it.
  void widen_schema(const std::filesystem::path& path, const Schema& fields, std::int64_t added);
  // Appends a shard whose fields the schema covers.
  void add_shard(const ShardHeader& shard);
  // Appends any shard, and widens the schema to cover it.
  void adopt_shard(const std::filesystem::path& path, const ShardHeader& shard);
  void record_commit();

  Schema schema;
  std::vector<FieldTotals> totals;  // One for each field.
  std::vector<ShardEntry> shards;
  std::vector<Commit> commits;
  Metadata metadata;
  std::int64_t rows = 0;
  bool is_lone_shard = false;
};

}  // namespace stoker
