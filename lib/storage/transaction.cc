#include "lib/storage/transaction.h"

#include <fcntl.h>

#include <algorithm>
#include <iomanip>
#include <sstream>
#include <utility>

#include "lib/storage/preamble.h"
#include "lib/storage/threads.h"
#include "lib/tensor/message.h"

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

}  // namespace

Transaction::Transaction(const fs::path& folder, std::optional<Mode> mode)
    : folder_(absolute_folder(folder)), mode_(mode), generation_(process_generation()) {
  try {
    if (mode_) make_folders();
    // A folder that will be refused is not touched, not even by a journal.
    if (!exists_at(folder_ / kJournalName)) check_destination();
    journal_.emplace(folder_ / kJournalName, O_RDWR | O_CREAT | O_NOFOLLOW);
    if (!journal_->try_lock()) {
      journal_.reset();
      fail(ErrorCode::locked, folder_, ": another writer holds this dataset. Wait for it, or write elsewhere.");
    }
    if (clear_up()) journal_->truncate();
    check_destination();
    journal_->sync();
    sync_folder(folder_);
  } catch (...) {
    finish();
    throw;
  }
}

fs::path Transaction::partial_path(std::size_t ordinal) const {
  return folder_ / message(std::setfill('0'), std::setw(5), ordinal, ".partial");
}

void Transaction::commit(const Manifest& manifest) {
  const std::string bytes = manifest.encode(folder_ / kManifestName);
  if (mode_) {
    std::string lines = "\n";
    for (const std::string& name : shard_names(manifest)) {
      if (old_shards_.erase(name) == 0) lines += "adds " + name + '\n';
    }
    for (const std::string& name : old_shards_) lines += "replaces " + name + '\n';
    journal_->write(journal_->size(), bytes_of(lines));
    journal_->sync();
    for (std::size_t i = base_.shards.size(); i < manifest.shards.size(); ++i) {
      rename_file(partial_path(i), folder_ / shard_name(i, manifest.shards[i]));
    }
  }
  const File file(folder_ / kPartialManifest, O_WRONLY | O_CREAT | O_EXCL);
  file.write(0, bytes_of(bytes));
  file.sync();
  sync_folder(folder_);
  rename_file(file.path(), folder_ / kManifestName);
  sync_folder(folder_);
  for (const fs::path& made : folders_made_) sync_folder(made.parent_path());
  folders_made_.clear();
  finish();
}

void Transaction::make_folders() {
  fs::path path;
  for (const fs::path& part : folder_) {
    path /= part;
    const fs::file_type type = type_of(path);
    if (type == fs::file_type::not_found) {
      if (make_folder(path)) folders_made_.insert(folders_made_.begin(), path);
    } else if (type != fs::file_type::directory) {
      fail(ErrorCode::already_exists, path, ": already exists, and is not a folder. Write elsewhere.");
    }
  }
}

void Transaction::check_destination() {
  std::set<std::string> names = list_folder(folder_);
  names.erase(std::string(kJournalName));
  const bool has_manifest = names.contains(std::string(kManifestName));
  const bool is_empty = names.empty();
  std::erase_if(names, [](const std::string& name) { return !is_shard_name(name); });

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
  if (has_manifest && mode_ == Mode::create) {
    fail(ErrorCode::already_exists, folder_,
         ": a dataset already exists here. Append to it, overwrite it, or write elsewhere.");
  }
  // Where the manifest is damaged, shards beside it show that the folder is a dataset all the same.
  if (mode_ == Mode::overwrite && has_manifest && !names.empty() && !read_unless_damaged(folder_)) {
    old_shards_ = names;
    return;
  }
  Manifest old = Manifest::read(folder_);
  old_shards_ = shard_names(old);
  if (mode_ == Mode::append) base_ = std::move(old);
}

// Deletes what the journal names and the manifest does not. False if a damaged manifest leaves that open.
bool Transaction::clear_up() {
  std::vector<std::string> doomed;
  std::ranges::copy_if(list_folder(folder_), std::back_inserter(doomed), is_partial_name);
  bool settled = true;
  if (journal_->size() > 0) {
    const bool has_manifest = exists_at(folder_ / kManifestName);
    const std::optional<Manifest> manifest = has_manifest ? read_unless_damaged(folder_) : Manifest();
    settled = manifest.has_value();
    const std::set<std::string> kept = settled ? shard_names(*manifest) : std::set<std::string>();
    std::istringstream lines(journal_->read(0, journal_->size()));
    for (std::string line; settled && std::getline(lines, line);) {
      const std::string name = line.substr(line.find(' ') + 1);
      const bool expendable = line.starts_with("adds ") || (has_manifest && line.starts_with("replaces "));
      if (expendable && is_shard_name(name) && !kept.contains(name)) doomed.push_back(name);
    }
  }
  if (doomed.empty()) return settled;
  sync_folder(folder_);  // The manifest that was just read must be the one that survives a power cut.
  for (const std::string& name : doomed) remove_file(folder_ / name);
  sync_folder(folder_);
  return settled;
}

void Transaction::finish() noexcept {
  if (generation_ != process_generation()) return;  // It is the parent's.
  if (journal_) {
    try {
      if (clear_up()) remove_file(journal_->path());
    } catch (...) {  // NOLINT(bugprone-empty-catch): the journal stays, so the next writer tries again.
    }
    journal_->unlock();
    journal_.reset();
  }
  std::error_code not_empty;
  for (const fs::path& made : std::exchange(folders_made_, {})) fs::remove(made, not_empty);
}

}  // namespace stoker
