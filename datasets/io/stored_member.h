#pragma once

#include <cstdint>
#include <memory>

#include "datasets/io/archive_reader.h"

namespace stoker {

// The zip member whose `size` bytes start at `offset`, or null unless it is uncompressed and its header has its CRC.
// libarchive would check that through zlib, which takes twice as long as reading the bytes.
std::unique_ptr<Stream> open_stored_member(const Reopen& reopen, std::uint64_t offset, std::uint64_t size);

}  // namespace stoker
