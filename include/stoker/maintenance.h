#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "stoker/error.h"
#include "stoker/schema.h"
#include "stoker/writer.h"

// Operations on a dataset's folder as a whole. Where one only reads, the path of a shard stands for a dataset too.
namespace stoker {

struct FieldInfo {
  Field field;
  std::uint64_t bytes = 0;         // Of its values.
  std::uint64_t stored_bytes = 0;  // On disk, with its index and dictionaries.
  // Each way in which some shard stores it: "plain", or "zstd" with "+planes", "+dictionary", both or neither.
  std::vector<std::string> encodings;
};

struct DatasetInfo {
  int format_version = 0;
  std::int64_t rows = 0;
  std::vector<std::filesystem::path> shards;
  std::uint64_t stored_bytes = 0;  // Of all the shards.
  std::vector<FieldInfo> fields;
  Metadata metadata;
  std::string fingerprint;
};

// Reads only the manifest.
DatasetInfo inspect(const std::filesystem::path& path);

struct Damage {
  std::filesystem::path file;
  std::string field;  // Empty if all fields are affected, or none.
  std::int64_t first_row = 0;
  std::int64_t rows = 0;  // 0 if the damaged bytes belong to no row.
  std::string message;    // Names all the above, and the cause.
};

// Checks every byte, decodes every compressed value, and returns all that is wrong. If the manifest is lost or
// damaged, that comes first, and rows count from each shard's first. Throws if this is no dataset or a newer one, or if
// the system will not open one of its files.
// `progress` is called on this thread with the bytes checked so far and their total.
std::vector<Damage> verify(const std::filesystem::path& path,
                           const std::function<void(std::uint64_t, std::uint64_t)>& progress = {});

// Joins datasets, in order, by copying and checking their shards. Nothing is encoded again.
// Fields of one name must agree in dtype and rank, and metadata of one name in value.
void merge(std::span<const std::filesystem::path> parts, const std::filesystem::path& destination,
           Mode mode = Mode::create);

// Rebuilds a lost or damaged manifest from the shards, which must all be whole and numbered without
// a gap. Metadata lives in the manifest alone, so it does not come back.
void repair(const std::filesystem::path& path);

// Asks the kernel to drop this dataset's pages from its cache. Pages that a process has mapped stay.
void evict(const std::filesystem::path& path);

}  // namespace stoker
