#include "lib/storage/shard.h"

#include "lib/storage/field_union.h"
#include "lib/storage/file.h"
#include "lib/storage/preamble.h"
#include "lib/tensor/message.h"

namespace stoker {
namespace {

// Tells a shard that an overwrite has deleted from one that was lost.
Mapping map_shard(const std::filesystem::path& folder, const Manifest& manifest, std::size_t ordinal) {
  const std::filesystem::path path = manifest.shard_path(folder, ordinal);
  try {
    return Mapping(path);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::io && type_of(path) != std::filesystem::file_type::regular)
      fail_damaged(path, "this is not a regular file");
    if (error.code() != ErrorCode::not_found) throw;
  }
  const Manifest now = Manifest::read(folder);
  if (ordinal >= now.shards.size() || now.shards[ordinal] != manifest.shards[ordinal] ||
      type_of(path) != std::filesystem::file_type::not_found) {
    fail(ErrorCode::replaced, folder, ": the dataset was replaced after it was opened. Open it again.");
  }
  fail(ErrorCode::not_found, path, ": the shard is missing. Restore this file from a copy, or pack the dataset again.");
}

}  // namespace

Shard::Shard(const std::filesystem::path& path, Mapping mapping, std::int64_t first_row, bool checksums)
    : mapping_(std::move(mapping)),
      header_(read_shard_header(path, bytes())),
      home_{path, first_row, bytes(), PageChecker(bytes(), header_, checksums)} {
  for (const ColumnHeader& column : header_.columns) columns_.emplace_back(home_, column);
}

Shard::Shard(const std::filesystem::path& path, std::int64_t first_row, bool checksums)
    : Shard(path, Mapping(path), first_row, checksums) {}

Shard::Shard(const std::filesystem::path& folder, const Manifest& manifest, std::size_t ordinal, std::int64_t first_row,
             bool checksums)
    : Shard(manifest.shard_path(folder, ordinal), map_shard(folder, manifest, ordinal), first_row, checksums) {
  if (header_.entry != manifest.shards[ordinal]) fail_damaged(path(), "this is not the shard that the manifest names");
  by_field_.resize(manifest.schema.size());
  for (const ShardColumn& column : columns_) {
    const Field& field = column.header().field;
    const std::optional<std::size_t> index = manifest.schema.find(field.name);
    if (!index || !covers(manifest.schema[*index], field)) {
      fail_damaged(path(), message("field ", in_quotes(field.name), " does not fit the manifest's schema"));
    }
    by_field_[*index] = &column;
  }
  for (std::size_t i = 0; i < by_field_.size(); ++i) {
    if (by_field_[i] == nullptr && !manifest.schema[i].optional) {
      fail_damaged(path(), message("field ", in_quotes(manifest.schema[i].name), " is missing"));
    }
  }
}

}  // namespace stoker
