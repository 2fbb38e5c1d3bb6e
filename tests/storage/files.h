#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "tests/support/fixtures.h"

namespace stoker::testing {

namespace fs = std::filesystem;

// A folder's files, from name to bytes.
using Files = std::map<std::string, std::string>;

inline Files files_in(const fs::path& folder) {
  Files files;
  for (const auto& entry : fs::directory_iterator(folder)) files[entry.path().filename()] = read_file(entry.path());
  return files;
}

// Rows of one field, "id", which counts from `first` up to `end`.
inline void append_ids(Writer& writer, std::int64_t first, std::int64_t end) {
  for (std::int64_t id = first; id < end; ++id) writer.append({{"id", Tensor::scalar(id)}});
}

// In shards of four rows.
inline void write_ids(const fs::path& path, std::int64_t first, std::int64_t end, Mode mode = Mode::create,
                      int threads = 1) {
  Writer writer(path, {.mode = mode, .shard_size = 64, .threads = threads});
  append_ids(writer, first, end);
  writer.commit();
}

inline Rows ids_in(const Dataset& dataset) {
  Rows ids;
  for (const TensorMap& row : dataset) ids.push_back(row["id"].item<std::int64_t>());
  return ids;
}

inline Rows ids_in(const fs::path& path) { return ids_in(Dataset::open(path)); }

inline Rows counting(std::int64_t first, std::int64_t end) {
  Rows ids;
  while (first < end) ids.push_back(first++);
  return ids;
}

}  // namespace stoker::testing
