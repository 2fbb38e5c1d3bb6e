#include "datasets/expand.h"

#include <fmt/ranges.h>
#include <glob.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <utility>

#include "datasets/format/context.h"
#include "datasets/formats.h"
#include "datasets/io/listing.h"
#include "datasets/recognize.h"
#include "stoker/interrupt.h"

namespace stoker {
namespace {

using std::filesystem::path;

bool is_there(const path& where) {
  std::error_code ignored;
  return std::filesystem::exists(where, ignored);
}

std::vector<path> match(const path& pattern) {
  if (is_there(pattern)) return {pattern};
  if (pattern.native().find_first_of("*?[") == std::string::npos) fail_system(pattern, "open");
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> release(&found, globfree);
  if (glob(pattern.c_str(), GLOB_NOSORT | GLOB_TILDE, nullptr, &found) != 0) {
    fail(ErrorCode::not_found, pattern, ": no file matches this pattern");
  }
  std::vector<path> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  sort_naturally(paths);
  return paths;
}

std::string without_digits(std::string text) {
  std::erase_if(text, [](unsigned char c) { return std::isdigit(c) != 0; });
  return text;
}

// Whether a shell, in some locale, could list `b` after `a`.
bool in_shell_order(const std::string& a, const std::string& b) {
  const auto [x, y] = std::ranges::mismatch(a, b);
  if (x == a.end() || y == b.end()) return x == a.end() && y != b.end();
  const auto is_digit = [](unsigned char c) { return std::isdigit(c) != 0; };
  return *x < *y || (is_digit(*x) && !is_digit(*y));
}

// A shell lists part-10 before part-2. Any other order of such names is the user's own, and stays.
void undo_shell_order(std::vector<Input>& inputs) {
  const auto unlike = [](const Input& a, const Input& b) {
    return !a.name.empty() || !b.name.empty() || without_digits(a.path) != without_digits(b.path);
  };
  const auto out_of_order = [](const Input& a, const Input& b) { return !in_shell_order(a.path, b.path); };
  for (auto first = inputs.begin(), end = first; first != inputs.end(); first = end) {
    end = std::adjacent_find(first, inputs.end(), unlike);
    if (end != inputs.end()) ++end;
    if (std::adjacent_find(first, end, out_of_order) != end) continue;
    std::sort(first, end,
              [](const Input& a, const Input& b) { return naturally_before(a.path.native(), b.path.native()); });
  }
}

// Puts the source that a file is part of in its place, once.
std::vector<path> without_companions(const std::vector<path>& paths, const Format* forced) {
  std::set<path> listed(paths.begin(), paths.end());
  std::vector<path> sources;
  std::set<path> owners;
  for (const path& file : paths) {
    path owner;
    for (const Format& format : all_formats()) {
      if (owner.empty() && format.belongs_to != nullptr && (forced == nullptr || forced == &format)) {
        owner = format.belongs_to(file);
      }
    }
    if (owner.empty() || listed.insert(owner).second) sources.push_back(owner.empty() ? file : owner);
    if (!owner.empty()) owners.insert(owner);
  }
  // A folder that stands in for its index covers the files beside that too.
  std::erase_if(sources, [&](const path& file) {
    return file != "." && owners.contains(file.has_parent_path() ? file.parent_path() : ".");
  });
  return sources;
}

// What published datasets keep beside their files.
bool is_note(const path& file) {
  const std::string name = plain_name(file);
  return name.starts_with("readme") || name.starts_with("licen") || name == "_success" || name == "batches.meta.txt" ||
         name.ends_with("_label_names.txt");
}

class Expander {
 public:
  explicit Expander(const SourceOptions& options)
      : options_(options), forced_(options.format.empty() ? nullptr : &format_named(options.format)) {}

  void add(const std::vector<path>& paths, const std::string& name) {
    for (const path& each : without_companions(paths, forced_)) {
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
        fail(ErrorCode::unsupported, each, std::filesystem::is_empty(each) ? ": the file is empty" : ": unknown format",
             fmt::format(". Pass --format with one of {}.", fmt::join(format_names(), ", ")));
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
    const auto is_class = [](const path& entry) { return is_folder(entry) && recognize(entry) == nullptr; };
    if (forced_ == nullptr && std::ranges::any_of(entries, is_class)) {
      files_.push_back({folder, &format_named("folders"), name});
      return;
    }
    std::erase_if(entries, [&](const path& entry) {
      if (!is_note(entry) || is_folder(entry) || format_by_extension(entry) != nullptr) return false;
      if (options_.warn) options_.warn(message(entry, ": left out, since it holds no rows"));
      return true;
    });
    if (entries.empty()) fail(ErrorCode::not_found, folder, ": the folder holds nothing to pack");
    add(entries, name);
  }

  const SourceOptions& options_;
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

std::vector<SourceFile> expand_inputs(std::vector<Input> inputs, const SourceOptions& options) {
  if (inputs.empty()) fail(ErrorCode::invalid_argument, "there is nothing to read: name at least one source");
  undo_shell_order(inputs);
  Expander expander(options);
  std::vector<path> paths;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    std::ranges::move(match(inputs[i].path), std::back_inserter(paths));
    if (i + 1 == inputs.size() || inputs[i + 1].name != inputs[i].name) {
      expander.add(std::exchange(paths, {}), inputs[i].name);
    }
  }
  return expander.finish();
}

}  // namespace stoker
