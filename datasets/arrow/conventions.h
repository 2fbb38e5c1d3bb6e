#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stoker/column.h"
#include "stoker/schema.h"

// What the two directions share.
namespace stoker::arrow {

// Arrow's format strings for what has no children. Of several for one dtype, the one with 64-bit offsets.
std::optional<DType> dtype_of_format(std::string_view format);
std::optional<std::string_view> format_of(DType dtype);

Metadata parse_metadata(const char* encoded);
std::string encode_metadata(const Metadata& metadata);

// `level` counts from 0.
std::string lengths_name(const std::string& field, std::size_t level);
std::string valid_name(const std::string& field);

// In an Arrow field's metadata: its nested lists are a tensor's dimensions.
inline constexpr std::string_view kTensorKey = "stoker.tensor";

// A column or a struct's member, and the levels of lists between it and the next struct or the values.
struct Step {
  std::string name;
  std::size_t lists = 0;
};
using Path = std::vector<Step>;

// In a field's metadata: where its values lay in the Arrow schema.
inline constexpr std::string_view kPathKey = "arrow.path";
std::string encode_path(const Path& path);
// Empty if the text is not a path.
Path parse_path(std::string_view text);
std::string dotted(const Path& path);

// The rows for the block after one of `rows` rows, so that it takes a few megabytes.
inline constexpr std::int64_t kFirstBlockRows = 16;
std::int64_t next_block_rows(const Columns& block, std::int64_t rows);

}  // namespace stoker::arrow
