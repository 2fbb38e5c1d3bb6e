#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "datasets/format/sink.h"
#include "stoker/source.h"

namespace stoker {

using Opener = std::function<std::unique_ptr<Source>(const std::filesystem::path&, const SourceOptions&)>;

// How much of the input a format looks at to settle the types of its fields.
enum class Survey : std::uint8_t { sample, whole };

// What a Source throws when a value shows that a sample was not enough.
struct SampleTooSmall : std::exception {};

// A row of the table in datasets/formats.cc. All but the name may be left out.
struct Format {
  std::string_view name;
  // How its files' names end, in lower case, such as ".npy". A compressor's extension may follow.
  std::vector<std::string_view> extensions{};
  // Whether a folder is one source of this format, and not a list of them.
  bool reads_folders = false;
  // Whether its files are read in any order, and so cannot be compressed.
  bool seeks = false;
  // Whether the options for token files mean anything to it.
  bool holds_tokens = false;
  // For a file or folder that the extensions do not settle. It is asked before they are.
  bool (*recognizes)(const std::filesystem::path&) = nullptr;
  // For a file whose name tells nothing. `head` is its first 512 bytes, decompressed.
  bool (*starts_like)(std::string_view head) = nullptr;
  // For a file that is part of another source, as an index is, the path of that; otherwise empty.
  std::filesystem::path (*belongs_to)(const std::filesystem::path&) = nullptr;
  // For a folder, the files to open in its place, so that they are read in parallel.
  std::vector<std::filesystem::path> (*parts)(const std::filesystem::path&) = nullptr;

  // For a file that holds one array, its field's name where the user gives none; otherwise empty.
  // The Source of such a file leaves that name out: its column is "", and a companion is such as ".diff".
  std::string (*lone_field)(const std::filesystem::path&) = nullptr;

  Opener open{};
  // In place of `open`, for a format whose files must be seen together before any is read.
  Opener (*survey)(std::span<const std::filesystem::path>, const SourceOptions&, Survey) = nullptr;

  Sink sink = nullptr;
};

// Whether `name` is `parent`, or a dotted name below it.
bool is_within(std::string_view name, std::string_view parent);
// Whether SourceOptions::fields keeps this field, or any below it. A Source need not ask: it is a way to save work.
bool is_wanted(const SourceOptions& options, std::string_view field);

// Shows `look` each file in turn with the bytes that it may still read, which it lowers, until none are left.
void survey_files(std::span<const std::filesystem::path> files, Survey survey,
                  const std::function<void(const std::filesystem::path&, std::int64_t& budget)>& look);

// A Source of rows that are already at hand.
std::unique_ptr<Source> source_of(Columns rows, Metadata metadata = {});

}  // namespace stoker
