#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "stoker/loader_options.h"
#include "stoker/pack.h"

// What the command line asks for. Each `execute` throws if it fails.
namespace stoker::tool {

// As a Python slice: a negative bound counts from the end.
struct RowRange {
  std::optional<std::int64_t> first{};
  std::optional<std::int64_t> end{};
};

// Part of a dataset.
struct Selection {
  std::filesystem::path dataset;
  std::vector<std::string> fields;
  std::optional<RowRange> rows;

  // Sets `first_row` to the number that its first row has in the whole dataset.
  Dataset open(std::int64_t* first_row = nullptr) const;
};

struct Pack {
  std::vector<Input> inputs;
  std::filesystem::path output;
  PackOptions options;
};

struct Merge {
  std::vector<std::filesystem::path> parts;
  std::filesystem::path output;
  Mode mode = Mode::create;
};

struct Export {
  Selection selection;
  std::filesystem::path output;
  ExportOptions options;
};

struct Info {
  std::filesystem::path dataset;
  bool json = false;
};

struct Show {
  Selection selection;
  std::filesystem::path png;
};

struct Verify {
  std::filesystem::path dataset;
};

struct Repair {
  std::filesystem::path dataset;
};

struct Bench {
  std::filesystem::path dataset;
  LoaderOptions options{.batch_size = 256, .shuffle = Shuffle::global, .collate = Collate::stack};
  bool cold = false;
  bool json = false;
  std::filesystem::path profile;
};

using Command = std::variant<Pack, Merge, Export, Info, Show, Verify, Repair, Bench>;

void execute(Pack command);
void execute(const Merge& command);
void execute(Export command);
void execute(const Info& command);
void execute(Show command);
void execute(const Verify& command);
void execute(const Repair& command);
void execute(const Bench& command);

}  // namespace stoker::tool
