#pragma once

#include <filesystem>
#include <string>
#include <string_view>

// Makes files whose checksums are right whatever they hold, and reads them in every way.
namespace stoker::testing {

struct ShardParts {
  std::string header;  // A serialized format::Shard.
  std::string body;    // From byte 64 of the file on.
};

// These take a whole, sound file.
std::string header_of(std::string_view file);
ShardParts parts_of(std::string_view shard);

// Whatever the header says, the shard's `body_end` and `page_salt` are the right ones.
std::string seal_shard(const ShardParts& parts);
std::string seal_manifest(std::string_view header);

// Reads a dataset's first and last rows through each interface, and touches every byte it is given.
// It lets every exception through but stoker::Error, and returns how many of those it met.
int read_every_way(const std::filesystem::path& path);

}  // namespace stoker::testing
