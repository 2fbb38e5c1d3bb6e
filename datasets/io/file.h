#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

#include "datasets/io/stream.h"

namespace stoker {

// A regular file's bytes as they are, from `offset` on.
std::unique_ptr<Stream> open_file(const std::filesystem::path& path, std::uint64_t offset = 0);

}  // namespace stoker
