#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>

#include "lib/storage/hash.h"

// The first 64 bytes of a shard or a manifest, which lead to the protobuf header at its end.
namespace stoker {

inline constexpr std::uint32_t kFormatVersion = 1;
inline constexpr std::size_t kPreambleSize = 64;
inline constexpr std::string_view kShardMagic = "STOKSHRD";
inline constexpr std::string_view kManifestMagic = "STOKMNFT";
inline constexpr std::string_view kManifestName = "manifest.pb";

struct Preamble {
  std::uint64_t header_offset = 0;
  std::uint64_t header_size = 0;
  Hash128 header_hash;  // For a shard, its identity.
};

std::array<std::byte, kPreambleSize> encode_preamble(std::string_view magic, const Preamble& preamble);

// `start` is how the file starts. Throws if it is empty, foreign, newer, damaged or of the wrong size.
Preamble decode_preamble(std::string_view magic, const std::filesystem::path& path, std::span<const std::byte> start,
                         std::uint64_t file_size);

// "PATH: CAUSE. What to do."
[[noreturn]] void fail_damaged(const std::filesystem::path& path, std::string_view cause);

}  // namespace stoker
