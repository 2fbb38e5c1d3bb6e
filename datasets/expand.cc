#include "datasets/expand.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include "datasets/folder_contents.h"
#include "datasets/format/context.h"
#include "datasets/format/file_names.h"
#include "datasets/formats.h"
#include "datasets/io/decompress.h"
#include "datasets/io/file.h"
#include "datasets/io/listing.h"
#include "datasets/patterns/file_order.h"
#include "datasets/patterns/patterns.h"
#include "datasets/recognize.h"
#include "stoker/interrupt.h"

namespace stoker {
namespace {

using std::filesystem::path;

// A folder that stands in for its index covers the files beside that too, except for data of another format.
bool is_covered(const path& file, const path& folder, const Format* own, const SourceOptions& options) {
  const Format* format = format_by_extension(file);
  if (format == own) return true;
  if (format != nullptr && options.format.empty() && !plain_name(file).ends_with(".json")) return false;
  if (options.warn)
    options.warn(message(file, ": left out. To pack it too, name it and ", folder, ", and not the index."));
  return true;
}

// Puts the source that a file is part of in its place, once.
std::vector<path> without_companions(const std::vector<path>& paths, const Format* forced,
                                     const SourceOptions& options) {
  std::set<path> listed(paths.begin(), paths.end());
  std::vector<path> sources;
  std::map<path, const Format*> owners;
  for (const path& file : paths) {
    path owner;
    for (const Format& format : all_formats()) {
      if (owner.empty() && format.belongs_to != nullptr && (forced == nullptr || forced == &format)) {
        owner = format.belongs_to(file);
        if (!owner.empty()) owners.emplace(owner, &format);
      }
    }
    if (owner.empty() || listed.insert(owner).second) sources.push_back(owner.empty() ? file : owner);
  }
  std::erase_if(sources, [&](const path& file) {
    const path folder = file.has_parent_path() ? file.parent_path() : ".";
    return file != "." && owners.contains(folder) && is_covered(file, folder, owners.at(folder), options);
  });
  return sources;
}

[[noreturn]] void fail_unknown(const path& file) {
  constexpr std::array<std::string_view, 5> kReadByArrow = {".parquet", ".arrow", ".feather", ".csv", ".tsv"};
  if (std::filesystem::is_empty(file)) fail(ErrorCode::unsupported, file, ": the file is empty");
  if (std::ranges::contains(kReadByArrow, path(plain_name(file)).extension().native())) {
    fail(ErrorCode::unsupported, file,
         ": unknown format. In Python, read it with pyarrow, pandas or Polars, and give the table to stoker.write.");
  }
  fail(ErrorCode::unsupported, file,
       fmt::format(": unknown format. Pass --format with one of {}.", fmt::join(format_names(), ", ")));
}

class Expander {
 public:
  Expander(const SourceOptions& options, const OwnOutput& output)
      : options_(options), output_(output), forced_(options.format.empty() ? nullptr : &format_named(options.format)) {}

  void add(const std::vector<path>& paths, const std::string& name) {
    for (const path& each : without_companions(paths, forced_, options_)) {
      poll_interrupt();
      const bool folder = is_folder(each);
      if (!folder && !is_file(each)) {
        if (!is_there(each)) fail_system(each, "open");
        fail(ErrorCode::invalid_argument, each, ": this is neither a regular file nor a folder");
      }
      const Format* format = forced_ != nullptr ? forced_ : recognize(each);
      if (folder && (format == nullptr || !format->reads_folders)) {
        add_folder(each, name);
      } else if (format == nullptr) {
        fail_unknown(each);
      } else if (format->seeks && !compressor_extension(each).empty() && is_compressed(*open_file(each))) {
        fail(ErrorCode::unsupported, each, ": ", format->name,
             " cannot be read compressed. Decompress the file first.");
      } else if (folder && format->parts != nullptr) {
        for (path& part : in_context([&] { return format->parts(each); }, each)) {
          files_.push_back({std::move(part), format, name});
        }
      } else {
        files_.push_back({each, format, name});
      }
    }
  }

  std::vector<SourceFile> finish() { return std::move(files_); }

 private:
  // It is a list of sources, unless it has a folder that is none. Then its folders are classes.
  void add_folder(const path& folder, const std::string& name) {
    std::vector<path> entries = list_entries(folder);
    output_.remove_from(entries);
    if (forced_ == nullptr && std::ranges::any_of(entries, is_class)) {
      check_classes(folder, entries);
      files_.push_back({folder, &format_named("folders"), name});
      return;
    }
    remove_notes(entries, options_);
    if (entries.empty()) fail(ErrorCode::not_found, folder, ": the folder holds nothing to pack");
    const auto before = std::ssize(files_);
    add(entries, name);
    const auto differ = [](const SourceFile& a, const SourceFile& b) { return a.format != b.format; };
    if (const auto odd = std::adjacent_find(files_.begin() + before, files_.end(), differ); odd != files_.end()) {
      fail(ErrorCode::mismatch, folder, ": the folder mixes formats: ", odd[0].path, " is ", odd[0].format->name,
           ", and ", odd[1].path, " is ", odd[1].format->name, ". Name the files to pack, or give a pattern.");
    }
  }

  const SourceOptions& options_;
  const OwnOutput& output_;
  const Format* forced_;
  std::vector<SourceFile> files_;
};

}  // namespace

Input Input::parse(const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos || equals == 0 || is_there(text)) return {text};
  const std::filesystem::path rest = text.substr(equals + 1);
  // As in data/year=2024/*.jsonl.
  if (text.find('/') < equals && !is_there(rest)) return {text};
  return {rest, text.substr(0, equals)};
}

std::vector<SourceFile> expand_inputs(std::vector<Input> inputs, const SourceOptions& options,
                                      const path& destination) {
  if (inputs.empty()) fail(ErrorCode::invalid_argument, "there is nothing to read: name at least one source");
  undo_shell_order(inputs);
  const OwnOutput output{destination, options.warn};
  Expander expander(options, output);
  std::vector<path> paths;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    std::ranges::move(match(inputs[i].path, output), std::back_inserter(paths));
    if (i + 1 == inputs.size() || inputs[i + 1].name != inputs[i].name) {
      expander.add(std::exchange(paths, {}), inputs[i].name);
    }
  }
  std::vector<SourceFile> files = expander.finish();
  for (const SourceFile& file : files) {
    if (file.format->name == "folders" && !destination.empty()) check_outside_classes(file.path, destination);
  }
  return files;
}

}  // namespace stoker
