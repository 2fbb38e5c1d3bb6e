#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "stoker/schema.h"

// What the two directions share.
namespace stoker::arrow {

// Arrow's format strings for what has no children. Of several for one dtype, the one with 64-bit offsets.
std::optional<DType> dtype_of_format(std::string_view format);
std::optional<std::string_view> format_of(DType dtype);

Metadata parse_metadata(const char* encoded);
std::string encode_metadata(const Metadata& metadata);

// In an Arrow field's metadata: its nested lists are a tensor's dimensions.
inline constexpr std::string_view kTensorKey = "stoker.tensor";

inline constexpr std::int64_t kFirstBlockRows = 16;

}  // namespace stoker::arrow
