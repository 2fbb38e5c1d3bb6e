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
  // For a file or folder that the extensions do not settle. It is asked before they are.
  bool (*recognizes)(const std::filesystem::path&) = nullptr;
  // Whether this file belongs to another of the format, as an index does, and so is no source itself.
  bool (*is_companion)(const std::filesystem::path&) = nullptr;

  // For a file that holds one array, its field's name where the user gives none; otherwise empty.
  // The Source of such a file leaves the name of its column empty.
  std::string (*lone_field)(const std::filesystem::path&) = nullptr;

  Opener open{};
  // In place of `open`, for a format whose files must be seen together before any is read.
  Opener (*survey)(std::span<const std::filesystem::path>, const SourceOptions&, Survey) = nullptr;

  Sink sink = nullptr;
};

// The file's name in lower case, without a compressor's extension: "A.NPY.gz" gives "a.npy".
std::string plain_name(const std::filesystem::path& path);
// The file's name without either extension: "A.NPY.gz" gives "A".
std::string file_stem(const std::filesystem::path& path);

// Whether SourceOptions::fields keeps this field, or any below it. A Source need not ask: it is a way to save work.
bool is_wanted(const SourceOptions& options, std::string_view field);

// A Source of rows that are already at hand.
std::unique_ptr<Source> source_of(Columns rows, Metadata metadata = {});

}  // namespace stoker
