#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "stoker/schema.h"

// The JSON of safetensors files and of their index.
namespace stoker::safetensors {

// The dataset's metadata keeps each file's header under this and the file's number, so that an export
// can give back the same bytes.
inline constexpr std::string_view kHeaderKey = "safetensors.header.";

inline constexpr std::uint64_t kMaxHeaderSize = 100'000'000;  // What the safetensors library accepts.

struct Entry {
  std::string name;
  DType dtype{};
  Shape shape{};

  std::uint64_t size() const { return byte_size(dtype, shape); }
};

struct Header {
  // Throws unless the tensors lie end to end from offset 0.
  static Header parse(std::string_view json);
  // Padded so that the data starts on a multiple of 8.
  std::string serialize() const;

  std::vector<Entry> entries;  // In the order of their data.
  Metadata metadata;
};

// From each tensor's name to its file's.
using WeightMap = std::map<std::string, std::string>;

WeightMap parse_index(std::string_view json);
std::string serialize_index(const WeightMap& files, std::uint64_t total_size);

}  // namespace stoker::safetensors
