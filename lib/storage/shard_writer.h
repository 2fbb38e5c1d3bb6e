#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>

#include "lib/storage/shard_header.h"
#include "lib/storage/threads.h"
#include "stoker/column.h"
#include "stoker/writer.h"

namespace stoker {

// It is asked only once the rows are encoded, since the folder may be lost meanwhile.
using ShardPath = std::function<std::filesystem::path()>;

// Writes and syncs a new file. A column that has no value is left out.
ShardHeader write_shard(const ShardPath& where, std::int64_t rows, const Columns& columns, const WriterOptions& options,
                        const Helpers& helpers);

// Writes and syncs a new file with these bytes, as fast as the disk takes them.
void write_copy(const std::filesystem::path& path, std::span<const std::byte> bytes);

}  // namespace stoker
