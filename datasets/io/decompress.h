#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

#include "datasets/io/stream.h"

namespace stoker {

enum class Wrapper : std::uint8_t { gzip, zlib };

// Checks the checksum at the end. Gzip members that follow each other read as one.
std::unique_ptr<Stream> inflated(std::unique_ptr<Stream> compressed, Wrapper wrapper);

// Whether the first bytes show gzip, zlib, zstd, xz, bzip2 or lz4.
bool is_compressed(Stream& stream);
// Undoes any of those, and otherwise returns the stream.
std::unique_ptr<Stream> decompressed(std::unique_ptr<Stream> stream);

// For a format whose own first bytes cannot be mistaken for a compressor's.
std::unique_ptr<Stream> open_decompressed(const std::filesystem::path& path);
// For a format that may start with any bytes: only a compressor's extension counts.
std::unique_ptr<Stream> open_by_extension(const std::filesystem::path& path);

}  // namespace stoker
