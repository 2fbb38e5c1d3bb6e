#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lib/storage/file.h"
#include "lib/storage/manifest.h"
#include "stoker/writer.h"

namespace stoker {

// One atomic change to a dataset's folder. Whenever the process or the power stops, the folder holds
// the old dataset or the new one, and the next transaction clears up the rest.
//
// The journal is the lock. While it exists, files named "*.partial" are a writer's own. Before a
// shard gets its real name, or is replaced, the journal names it. Renaming the partial manifest is the commit.
class Transaction {
 public:
  // Throws if the folder does not suit the mode. Without a mode it is a repair: the shards stay, and
  // there must be no readable manifest.
  Transaction(const std::filesystem::path& folder, std::optional<Mode> mode);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction() { finish(); }

  const std::filesystem::path& folder() const { return folder_; }
  // What the new shards follow: the dataset under Mode::append, and otherwise nothing.
  const Manifest& base() const { return base_; }

  // The caller writes and syncs it.
  File create_shard(std::size_t ordinal) const;
  void commit(const Manifest& manifest);
  // Clears up and frees the folder. Nothing may follow.
  void finish() noexcept;

 private:
  std::filesystem::path partial_path(std::size_t ordinal) const;
  void check_folder_is_ours() const;
  void make_folders();
  void check_destination(std::set<std::string> names);
  std::vector<std::string> expendable_shards() const;
  void clear_up() const;

  std::filesystem::path folder_;
  std::optional<Mode> mode_;
  std::uint64_t generation_;
  std::vector<std::filesystem::path> folders_made_;
  std::unique_ptr<File> journal_;  // Null unless it is locked.
  unsigned permissions_ = 0;
  Manifest base_;
  std::set<std::string> old_shards_;
};

}  // namespace stoker
