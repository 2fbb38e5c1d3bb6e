#include "datasets/folders/folders.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "datasets/format/blocks.h"
#include "datasets/format/context.h"
#include "datasets/format/records.h"
#include "datasets/format/row_builder.h"
#include "datasets/io/file.h"
#include "datasets/io/listing.h"
#include "lib/storage/preamble.h"

namespace stoker {
namespace {

using std::filesystem::path;

// Small enough that the files of a short list are still read on several threads.
constexpr std::size_t kMostFilesInChunk = 256;

void warn(const SourceOptions& options, const path& entry, std::string_view cause) {
  if (options.warn) options.warn(message(entry, ": left out, since ", cause));
}

// The classes of all the folders, which are listed before the writer can add one of its own.
struct Classes {
  std::map<std::string, std::int64_t, decltype(&naturally_before)> labels{naturally_before};
  std::map<path, std::vector<std::string>> by_folder;
};

struct File {
  std::string name;  // Below the source's folder.
  std::int64_t label = 0;
};

void add_file(const std::string& root, const File& file, bool with_bytes, RowBuilder& rows) {
  const std::size_t field = rows.field("bytes");
  if (with_bytes) {
    const std::unique_ptr<Stream> stream = open_file(root + file.name);
    const std::uint64_t size = stream->remaining().value_or(0);
    check_record_size(size);
    stream->read(rows.emplace(field, DType::bytes, {}, size));
  }
  rows.set_scalar(rows.field("label"), file.label);
  rows.set_text(rows.field("path"), DType::string, file.name);
  rows.end_row();
}

class FolderSource final : public Source {
 public:
  FolderSource(const path& folder, std::shared_ptr<const Classes> classes, SourceOptions options)
      : root_(folder / ""),
        classes_(std::move(classes)),
        own_(classes_->by_folder.at(folder)),
        options_(std::move(options)) {}

  std::optional<Chunk> next() override {
    std::vector<File> files;
    std::uint64_t bytes = 0;
    while (files.size() < kMostFilesInChunk && !is_full_chunk(bytes, files.size())) {
      std::optional<std::string> name = next_file(bytes);
      if (!name) break;
      files.push_back({std::move(*name), label_});
    }
    if (files.empty()) return std::nullopt;
    auto decode = [root = root_, files = std::move(files), with_bytes = is_wanted(options_, "bytes")] {
      RowBuilder rows;
      for (const File& file : files)
        in_context([&] { add_file(root, file, with_bytes, rows); }, "file ", Quoted{file.name});
      return rows.finish();
    };
    const double of_class = walk_.empty() ? 1 : share_of(walk_.front().passed, walk_.front().names.size());
    return Chunk{std::move(decode), bytes,
                 (static_cast<double>(entered_ - 1) + of_class) / static_cast<double>(own_.size())};
  }

  Metadata metadata() const override {
    nlohmann::json names;
    for (const auto& [name, label] : classes_->labels) names.push_back(name);
    return {{"classes", names.dump()}};
  }

 private:
  // A folder on the way down.
  struct Level {
    std::string prefix;
    std::vector<std::string> names;
    std::size_t passed = 0;
  };

  // Adds the file's size to `bytes`.
  std::optional<std::string> next_file(std::uint64_t& bytes) {
    while (!walk_.empty() || entered_ < own_.size()) {
      if (walk_.empty()) {
        label_ = classes_->labels.at(own_[entered_]);
        enter(own_[entered_++]);
      }
      Level& level = walk_.back();
      if (level.passed == level.names.size()) {
        walk_.pop_back();
        continue;
      }
      std::string name = level.prefix + level.names[level.passed++];
      const std::optional<std::uint64_t> size = size_unless_folder(root_ + name);
      bytes += size.value_or(0);
      if (size) return name;
      enter(name);
    }
    return std::nullopt;
  }

  void enter(const std::string& name) {
    const auto is_same = [&](const std::string& above) {
      std::error_code ignored;
      return std::filesystem::equivalent(root_ + above, root_ + name, ignored);
    };
    if (is_same("") || std::ranges::any_of(walk_, is_same, &Level::prefix)) {
      fail(ErrorCode::invalid_argument, in_quotes(name), " is a link to a folder that holds it");
    }
    walk_.push_back({name + '/', list_names(root_ + name)});
  }

  std::string root_;  // With a slash at the end.
  std::shared_ptr<const Classes> classes_;
  const std::vector<std::string>& own_;
  SourceOptions options_;
  std::size_t entered_ = 0;
  std::int64_t label_ = 0;
  std::vector<Level> walk_;
};

std::vector<std::string> list_classes(const path& folder, const SourceOptions& options) {
  std::vector<std::string> names;
  for (std::string& name : list_names(folder)) {
    if (!is_folder(folder / name)) {
      warn(options, folder / name, "it is in no class's folder");
    } else if (is_file(folder / name / kManifestName)) {
      warn(options, folder / name, "it is a dataset");
    } else if (name == kMacOsFolder) {
      warn(options, folder / name, "it holds only what macOS adds to an archive");
    } else if (!is_utf8(name)) {
      fail(ErrorCode::corrupt, folder / name, ": the name is not UTF-8");
    } else {
      names.push_back(std::move(name));
    }
  }
  if (names.empty()) fail(ErrorCode::not_found, folder, ": it has no folder for a class");
  return names;
}

Opener survey_classes(std::span<const path> folders, const SourceOptions& options, Survey /*survey*/) {
  const auto classes = std::make_shared<Classes>();
  for (const path& folder : folders) {
    for (const std::string& name : classes->by_folder[folder] = list_classes(folder, options)) classes->labels[name];
  }
  for (std::int64_t next = 0; auto& [name, label] : classes->labels) label = next++;
  return [classes](const path& folder, const SourceOptions& own) {
    return std::make_unique<FolderSource>(folder, classes, own);
  };
}

}  // namespace

Format folders_format() { return {.name = "folders", .reads_folders = true, .survey = survey_classes}; }

}  // namespace stoker
