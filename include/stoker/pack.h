#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "stoker/dataset.h"
#include "stoker/source.h"
#include "stoker/writer.h"

// From files of outside formats to a dataset, and back. Link @stoker//:datasets.
namespace stoker {

struct Progress {
  std::int64_t rows = 0;
  std::uint64_t bytes = 0;  // Of the values that were packed, or the files that were exported.
  double fraction = 0;      // From 0 to 1. It may fall back, if a late value changes a field's type.
};

// Called on the caller's thread.
using OnProgress = std::function<void(const Progress&)>;

struct PackOptions {
  SourceOptions source{};
  WriterOptions writer{};
  OnProgress progress{};
};

// Writes the rows of the inputs, and returns how many it wrote. After a failure nothing is published.
Progress pack(const std::vector<Input>& inputs, const std::filesystem::path& destination,
              const PackOptions& options = {});

struct ExportOptions {
  // One of export_format_names(). Empty means that the destination's extension tells.
  std::string format{};
  bool overwrite = false;
  // Writes the values of a dataset of one row as they are, without a first dimension of 1.
  bool one_row = false;
  OnProgress progress{};
};

// Writes a dataset, or any view of one, as a file. The file appears whole or not at all.
Progress export_dataset(const Dataset& dataset, const std::filesystem::path& destination,
                        const ExportOptions& options = {});

std::vector<std::string> export_format_names();

}  // namespace stoker
