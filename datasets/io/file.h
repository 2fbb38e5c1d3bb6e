#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

#include "datasets/io/stream.h"

namespace stoker {

// A regular file's bytes as they are, from `offset` on.
std::unique_ptr<Stream> open_file(const std::filesystem::path& path, std::uint64_t offset = 0);

// The first `size` bytes of an open file. The mapping outlives the descriptor.
SharedBytes map_descriptor(int descriptor, std::uint64_t size, const std::filesystem::path& path);

// From 0 to 1.
inline double share_of(std::uint64_t part, std::uint64_t whole) {
  return part >= whole ? 1 : static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace stoker
