#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <vector>

#include "lib/storage/manifest.h"
#include "lib/storage/mapping.h"
#include "lib/storage/shard_column.h"

namespace stoker {

// A mapped shard whose header has been checked. Safe to use from any thread.
class Shard {
 public:
  // On its own, without a manifest.
  explicit Shard(const std::filesystem::path& path, std::int64_t first_row = 0, bool checksums = true);
  // As a manifest's shard. Throws unless it is the very shard that the manifest pins.
  Shard(const std::filesystem::path& folder, const Manifest& manifest, std::size_t ordinal, std::int64_t first_row,
        bool checksums);

  const std::filesystem::path& path() const { return home_.path; }
  std::span<const std::byte> bytes() const { return mapping_.bytes(); }
  const ShardHeader& header() const { return header_; }
  const PageChecker& pages() const { return home_.pages; }
  const std::deque<ShardColumn>& columns() const { return columns_; }
  // For a field of the manifest's schema. Null if no row here has it.
  const ShardColumn* column(std::size_t field) const { return by_field_[field]; }

 private:
  Shard(const std::filesystem::path& path, Mapping mapping, std::int64_t first_row, bool checksums);

  Mapping mapping_;
  ShardHeader header_;
  ShardColumn::Home home_;
  std::deque<ShardColumn> columns_;
  std::vector<const ShardColumn*> by_field_;
};

}  // namespace stoker
