#include "stoker/maintenance.h"

#include <fcntl.h>

#include "lib/storage/digest.h"
#include "lib/storage/field_union.h"
#include "lib/storage/preamble.h"
#include "lib/storage/shard_writer.h"
#include "lib/storage/transaction.h"
#include "lib/storage/verify.h"
#include "lib/tensor/message.h"

namespace stoker {

namespace fs = std::filesystem;

DatasetInfo inspect(const fs::path& path) {
  const fs::path folder = absolute_folder(path);
  const Manifest manifest = Manifest::read(folder);
  DatasetInfo info{.format_version = kFormatVersion, .rows = manifest.rows, .metadata = manifest.metadata};
  for (const ShardEntry& shard : manifest.shards) {
    info.shards.push_back(manifest.shard_path(folder, info.shards.size()));
    info.stored_bytes += shard.file_size;
  }
  std::vector<std::uint64_t> digests;
  for (const Manifest::FieldTotals& totals : manifest.totals) {
    info.fields.push_back({manifest.schema[info.fields.size()],
                           totals.value_bytes,
                           totals.stored_bytes,
                           {totals.encodings.begin(), totals.encodings.end()}});
    digests.push_back(totals.digest);
  }
  info.fingerprint = fingerprint_of(manifest.rows, manifest.schema, digests);
  return info;
}

void merge(std::span<const fs::path> parts, const fs::path& destination, Mode mode) {
  if (parts.empty()) fail(ErrorCode::invalid_argument, destination, ": there are no parts to merge");
  Transaction transaction(destination, mode);
  Manifest merged = transaction.base();

  // Find what does not fit before copying anything.
  std::vector<Manifest> manifests;
  for (const fs::path& part : parts) {
    const Manifest& manifest = manifests.emplace_back(Manifest::read(absolute_folder(part)));
    merged.widen_schema(part, manifest.schema, manifest.rows);
    join_metadata(merged.metadata, manifest.metadata, message(part));
    merged.rows += manifest.rows;
  }
  merged.rows = transaction.base().rows;

  const Helpers helpers(0);
  for (std::size_t part = 0; part < parts.size(); ++part) {
    const std::int64_t part_start = merged.rows;
    for (std::size_t i = 0; i < manifests[part].shards.size(); ++i) {
      const Shard shard(absolute_folder(parts[part]), manifests[part], i, merged.rows - part_start, true);
      expect_whole(shard, merged.rows - part_start, helpers);
      write_copy(transaction.create_shard(merged.shards.size()), shard.bytes());
      merged.add_shard(shard.header());
    }
  }
  merged.record_commit();
  transaction.commit(merged);
}

void repair(const fs::path& path) {
  Transaction transaction(path, std::nullopt);
  const Helpers helpers(0);
  Manifest manifest;
  try {
    for (const std::string& name : list_shards(transaction.folder())) {
      const Shard shard(transaction.folder() / name, manifest.rows);
      if (name != shard_name(manifest.shards.size(), shard.header().entry)) {
        fail(ErrorCode::corrupt, shard.path(), ": expected shard number ", manifest.shards.size(),
             " here. A shard is missing, renamed, or from another dataset.");
      }
      expect_whole(shard, manifest.rows, helpers);
      manifest.adopt_shard(shard.path(), shard.header());
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::corrupt) throw;
    fail(error.code(), error.what(), " Without a manifest, name the shards to save: `stoker merge` joins whole ones, ",
         "and `stoker pack --skip-damaged` takes any that has its full length and a sound header.");
  }
  manifest.record_commit();
  transaction.commit(manifest);
}

void evict(const fs::path& path) {
  for (const fs::path& shard : inspect(path).shards) File(shard, O_RDONLY).drop_from_cache();
}

}  // namespace stoker
