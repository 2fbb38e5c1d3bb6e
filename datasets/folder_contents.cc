#include "datasets/folder_contents.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "datasets/format/file_names.h"
#include "datasets/io/listing.h"
#include "datasets/recognize.h"
#include "lib/tensor/message.h"
#include "stoker/interrupt.h"

namespace stoker {
namespace {

using std::filesystem::path;

// A file of these holds many rows, where an array may well be one sample of a class.
constexpr std::array<std::string_view, 6> kTableFormats = {"jsonl", "tfrecord", "webdataset", "mds", "lmdb", "stoker"};
constexpr std::array<std::string_view, 6> kNoteNames = {"_success",          "batches.meta.txt",  "config.json",
                                                        "dataset_dict.json", "dataset_info.json", "dataset_infos.json"};
constexpr std::array<std::string_view, 9> kSplitNames = {"train", "training", "val",  "valid",  "validation",
                                                         "dev",   "eval",     "test", "testing"};
// Ends the search where links make a loop.
constexpr int kDeepestSearch = 8;

// What published datasets keep beside their files.
bool is_note(const path& file) {
  const std::string name = plain_name(file);
  const bool prose = name.starts_with("readme") || name.starts_with("licen") || name.ends_with("_label_names.txt");
  const bool known = std::ranges::contains(kNoteNames, name);
  return (known || (prose && format_by_extension(file) == nullptr)) && !is_folder(file);
}

// Not a model's index, whose extension is longer.
bool is_json(const path& file) {
  const Format* format = format_by_extension(file);
  return format != nullptr && format->name == "jsonl" && plain_name(file).ends_with(".json") && !is_folder(file);
}

// A class may hold any bytes, even those that start like compressed data and are none.
const Format* format_if_any(const path& entry) {
  try {
    return is_file(entry) || is_folder(entry) ? recognize(entry) : nullptr;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::corrupt) throw;
    return nullptr;
  }
}

// Whether all at and below the entry is tables and notes. It stops at the first that is not.
bool holds_only_tables(const path& entry, int depth, path& example) {
  poll_interrupt();
  if (is_note(entry)) return true;
  if (const Format* format = format_if_any(entry)) {
    if (example.empty()) example = entry;
    return std::ranges::contains(kTableFormats, format->name);
  }
  if (!is_folder(entry) || depth == kDeepestSearch) return false;
  return std::ranges::all_of(
      list_names(entry), [&](const std::string& name) { return holds_only_tables(entry / name, depth + 1, example); });
}

// As in train/cat and val/cat, where the classes lie one level down. Beside other folders, one may be a class.
void check_not_splits(const path& folder, std::vector<path> entries) {
  std::erase_if(entries, [](const path& entry) { return !is_folder(entry) || entry.filename() == kMacOsFolder; });
  const auto has_other_name = [](const path& entry) { return !std::ranges::contains(kSplitNames, plain_name(entry)); };
  const std::size_t least = std::erase_if(entries, has_other_name) > 0 ? 2 : 1;
  std::erase_if(entries, [](const path& split) { return std::ranges::none_of(list_entries(split), is_class); });
  if (entries.size() < least) return;
  fail(ErrorCode::invalid_argument, folder, ": its folders look like splits. Pack each on its own, such as ",
       entries[0], ". If they are classes, pass --format folders.");
}

}  // namespace

bool is_class(const path& entry) { return is_folder(entry) && recognize(entry) == nullptr; }

void remove_notes(std::vector<path>& entries, const SourceOptions& options) {
  const bool other_data =
      std::ranges::any_of(entries, [](const path& entry) { return !is_note(entry) && !is_json(entry); });
  std::erase_if(entries, [&](const path& entry) {
    if (!is_note(entry) && (!other_data || !is_json(entry) || !compressor_extension(entry).empty())) return false;
    if (options.warn) {
      options.warn(message(entry, is_json(entry)
                                      ? ": left out, as a note on the data. If it holds rows, name it as a source."
                                      : ": left out, since it holds no rows"));
    }
    return true;
  });
}

void check_classes(const path& folder, const std::vector<path>& entries) {
  for (const path& entry : entries) {
    const Format* format = is_note(entry) ? nullptr : format_if_any(entry);
    if (format == nullptr) continue;
    fail(ErrorCode::invalid_argument, folder, ": it holds both folders and data, such as ", entry,
         ". To pack the data, give a pattern, or pass --format ", format->name,
         " to read the folders too. If the folders are classes, pass --format folders.");
  }
  path example;
  const auto only_tables = [&](const path& entry) { return !is_folder(entry) || holds_only_tables(entry, 0, example); };
  if (!std::ranges::all_of(entries, only_tables) || example.empty()) return check_not_splits(folder, entries);
  fail(ErrorCode::invalid_argument, folder, ": its folders hold only tables, such as ", example,
       ". To pack their rows, pass --format ", recognize(example)->name,
       ". If the folders are classes, pass --format folders.");
}

void check_outside_classes(const path& folder, const path& destination) {
  const auto resolved = [](const path& any) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(any));
  };
  const path below = (resolved(destination) / "").parent_path().lexically_relative(resolved(folder));
  // Both ".." and hidden folders start with a dot.
  const auto is_unread = [](const path& step) { return step.native().starts_with('.'); };
  if (!below.has_parent_path() || std::ranges::any_of(below, is_unread)) return;
  fail(ErrorCode::invalid_argument, destination, ": it would be read as part of the class ", folder / *below.begin(),
       ". Choose a destination outside the classes.");
}

}  // namespace stoker
