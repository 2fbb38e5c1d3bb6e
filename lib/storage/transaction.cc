#include "lib/storage/transaction.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>
#include <utility>

#include "lib/storage/preamble.h"
#include "lib/storage/threads.h"
#include "lib/tensor/message.h"
#include "lib/tensor/shared_bytes.h"

namespace stoker {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPartialManifest = "manifest.partial";

bool is_partial_name(std::string_view name) {
  const std::size_t dot = name.find_first_not_of("0123456789");
  return name == kPartialManifest || (dot >= 5 && dot != std::string_view::npos && name.substr(dot) == ".partial");
}

bool exists_at(const fs::path& path) { return type_of(path) != fs::file_type::not_found; }

std::set<std::string> shard_names(const Manifest& manifest) {
  std::set<std::string> names;
  for (std::size_t i = 0; i < manifest.shards.size(); ++i) names.insert(shard_name(i, manifest.shards[i]));
  return names;
}

std::optional<Manifest> read_unless_damaged(const fs::path& folder) {
  try {
    return Manifest::read(folder);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::corrupt) throw;
    return std::nullopt;
  }
}

// Any of them may be new: made by this writer, by one that was killed, or by one at work next door.
void sync_ancestors(const fs::path& folder) {
  for (fs::path path = folder; path.has_relative_path();) {
    path = path.parent_path();
    if (access(path.c_str(), R_OK | W_OK) == 0) sync_folder(path);
  }
}

}  // namespace

Transaction::Transaction(const fs::path& folder, std::optional<Mode> mode)
    : folder_(absolute_folder(folder)), mode_(mode), generation_(process_generation()) {
  try {
    if (mode_) make_folders();
    // A folder that will be refused is not touched, not even by a journal.
    if (const auto names = list_folder(folder_); !names.contains(std::string(kJournalName))) check_destination(names);
    auto journal = std::make_unique<File>(folder_ / kJournalName, O_RDWR | O_CREAT | O_NOFOLLOW);
    if (!journal->try_lock()) {
      fail(ErrorCode::locked, folder_, ": another writer holds this dataset. Wait for it, or write elsewhere.");
    }
    journal_ = std::move(journal);
    clear_up();
    check_destination(list_folder(folder_));
    journal_->sync();
    sync_folder(folder_);
  } catch (...) {
    finish();
    throw;
  }
}

File Transaction::create_shard(std::size_t ordinal) const {
  return {partial_path(ordinal), O_WRONLY | O_CREAT | O_EXCL, permissions_};
}

fs::path Transaction::partial_path(std::size_t ordinal) const {
  check_folder_is_ours();
  return folder_ / (ordinal_name(ordinal) + ".partial");
}

// The lock stays with the journal, while the path may since have become another writer's.
void Transaction::check_folder_is_ours() const {
  if (journal_->is_at_its_path()) return;
  fail(ErrorCode::replaced, folder_, ": the folder or its ", kJournalName,
       " was moved or removed while it was being written, so nothing was published. Write it again.");
}

void Transaction::commit(const Manifest& manifest) {
  const std::string bytes = manifest.encode(folder_ / kManifestName);
  check_folder_is_ours();
  {
    const File file(folder_ / kPartialManifest, O_WRONLY | O_CREAT | O_EXCL, permissions_);
    file.write(0, bytes_of(bytes));
    file.sync();
  }
  if (mode_) {
    sync_folder(folder_);  // A journal with lines and no partial manifest beside it means a commit that happened.
    std::string lines;
    for (const std::string& name : shard_names(manifest)) {
      if (old_shards_.erase(name) == 0) lines += "adds " + name + '\n';
    }
    for (const std::string& name : old_shards_) lines += "replaces " + name + '\n';
    journal_->write(0, bytes_of(lines));
    journal_->sync();
    for (std::size_t i = base_.shards.size(); i < manifest.shards.size(); ++i) {
      rename_file(partial_path(i), folder_ / shard_name(i, manifest.shards[i]));
    }
  }
  sync_folder(folder_);
  if (!exists_at(folder_ / kManifestName)) sync_ancestors(folder_);
  check_folder_is_ours();
  rename_file(folder_ / kPartialManifest, folder_ / kManifestName);
  folders_made_.clear();
  try {
    sync_folder(folder_);
  } catch (const Error& error) {
    fail(error.code(), error.what(), ". The new dataset is in place, but a power cut may undo that.");
  }
  finish();
}

void Transaction::make_folders() {
  fs::path path;
  for (const fs::path& part : folder_) {
    path /= part;
    const fs::file_type type = type_of(path);
    if (type == fs::file_type::not_found) {
      if (std::error_code ignored; fs::is_symlink(path, ignored))
        fail(ErrorCode::not_found, path,
             ": it is a symbolic link that leads nowhere. Create its target, or write elsewhere.");
      if (make_folder(path)) folders_made_.insert(folders_made_.begin(), path);
    } else if (type != fs::file_type::directory) {
      fail(ErrorCode::already_exists, path, ": already exists, and is not a folder. Write elsewhere.");
    }
  }
}

void Transaction::check_destination(std::set<std::string> names) {
  names.erase(std::string(kJournalName));
  const bool has_manifest = names.contains(std::string(kManifestName));
  const bool is_empty = names.empty();
  std::erase_if(names, [](const std::string& name) { return !is_shard_name(name); });
  permissions_ = permissions_after(folder_ / kManifestName);
  if (!names.empty()) permissions_ &= permissions_after(folder_ / *names.begin());

  if (!mode_) {
    if (has_manifest && read_unless_damaged(folder_)) {
      fail(ErrorCode::already_exists, folder_, ": the manifest is whole, so there is nothing to rebuild");
    }
    if (names.empty()) fail(ErrorCode::not_found, folder_, ": there are no shards to rebuild a manifest from");
    return;
  }
  if (is_empty) return;
  if (!has_manifest && names.empty()) {
    fail(ErrorCode::already_exists, folder_,
         ": already exists, is not empty, and is not a Stoker dataset. Write to a new or empty folder.");
  }
  if (!has_manifest) fail_manifest_lost(folder_);
  if (mode_ == Mode::create) {
    fail(ErrorCode::already_exists, folder_,
         ": a dataset already exists here. Append to it, overwrite it, or write elsewhere.");
  }
  // Where the manifest is damaged, shards beside it show that the folder is a dataset all the same.
  if (mode_ == Mode::overwrite && !names.empty() && !read_unless_damaged(folder_)) {
    old_shards_ = std::move(names);
    return;
  }
  Manifest old = Manifest::read(folder_);
  old_shards_ = shard_names(old);
  if (mode_ == Mode::append) base_ = std::move(old);
}

// The shards that the journal names and the dataset does not need.
std::vector<std::string> Transaction::expendable_shards() const {
  const std::optional<Manifest> manifest =
      exists_at(folder_ / kManifestName) ? read_unless_damaged(folder_) : std::nullopt;
  const std::set<std::string> kept = manifest ? shard_names(*manifest) : std::set<std::string>();
  // Without a manifest to ask, the partial one tells whether the commit happened.
  const std::string_view losers = exists_at(folder_ / kPartialManifest) ? "adds " : "replaces ";
  std::vector<std::string> names;
  std::istringstream lines(journal_->read(0, journal_->size()));
  for (std::string line; std::getline(lines, line);) {
    const std::string name = line.substr(line.find(' ') + 1);
    if (is_shard_name(name) && (manifest ? !kept.contains(name) : line.starts_with(losers))) names.push_back(name);
  }
  return names;
}

// Leaves the journal empty, and none of an earlier transaction's files. It may be cut off at any point.
void Transaction::clear_up() const {
  const auto remove_all = [this](const std::vector<std::string>& names) {
    for (const std::string& name : names) remove_file(folder_ / name);
    if (!names.empty()) sync_folder(folder_);
  };
  if (journal_->size() > 0) {
    sync_folder(folder_);  // What decides the shards' fate must be what survives a power cut.
    remove_all(expendable_shards());
    journal_->truncate();
    journal_->sync();
  }
  std::vector<std::string> partial;
  std::ranges::copy_if(list_folder(folder_), std::back_inserter(partial), is_partial_name);
  remove_all(partial);
}

void Transaction::finish() noexcept {
  if (generation_ != process_generation()) return;  // It is the parent's.
  if (journal_) {
    try {
      check_folder_is_ours();
      clear_up();
      remove_file(journal_->path());
    } catch (...) {
      folders_made_.clear();  // The journal stays, so the next writer tries again; or the folder is another's.
    }
    journal_->unlock();
    journal_.reset();
  }
  std::error_code not_empty;
  for (const fs::path& made : std::exchange(folders_made_, {})) fs::remove(made, not_empty);
}

}  // namespace stoker
