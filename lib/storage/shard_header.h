#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "lib/storage/hash.h"
#include "lib/tensor/bits.h"
#include "stoker/schema.h"

// A shard is a preamble, a body of columns, a checksum for each page of the body, and a header.
namespace stoker {

inline constexpr std::uint64_t kPageSize = 4096;
inline constexpr std::uint64_t kColumnAlignment = 64;

struct Extent {
  std::uint64_t end() const { return offset + size; }

  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

struct ColumnHeader {
  bool compressed() const { return frame_size != 0; }
  bool needs_index() const { return compressed() || field.optional || is_text(field.dtype) || !field.shape.is_fixed(); }
  // The index has a record for each row: twice the end of its stored bytes, plus 1 if it is absent;
  // its free dimensions; and for compressed text, its decoded size.
  std::size_t record_entries() const;
  std::string encoding() const;

  Field field;  // As it is in this shard.
  Extent data{};
  Extent index{};
  std::uint32_t index_width = 0;
  std::uint64_t frame_size = 0;
  std::uint32_t planes = 1;
  Extent dictionary{};
  std::uint64_t value_bytes = 0;
  std::uint64_t digest = 0;
};

// What the manifest pins.
struct ShardEntry {
  friend bool operator==(const ShardEntry&, const ShardEntry&) = default;

  std::int64_t rows = 0;
  std::uint64_t file_size = 0;
  Hash128 id;
};

struct ShardHeader {
  std::uint64_t pages() const { return divide_up(body_end, kPageSize); }

  ShardEntry entry;  // Of this, the header holds only the rows.
  std::uint64_t body_end = 0;
  std::uint64_t page_salt = 0;
  std::vector<ColumnHeader> columns;
};

// The part of the file that a page's checksum covers.
Extent page_extent(std::uint64_t page, std::uint64_t body_end);

std::string encode_shard_header(const std::filesystem::path& path, const ShardHeader& header);
// From a whole mapped file. Throws unless every extent lies within the body and has the size it should.
ShardHeader read_shard_header(const std::filesystem::path& path, std::span<const std::byte> file);

}  // namespace stoker
