#pragma once

#include <cstdint>
#include <functional>

#include "lib/storage/file.h"
#include "lib/storage/shard_header.h"
#include "lib/storage/threads.h"
#include "stoker/column.h"
#include "stoker/writer.h"

namespace stoker {

// It is called only once the rows are encoded, since the folder may be lost meanwhile.
using CreateFile = std::function<File()>;

// Writes and syncs a new file. A column that has no value is left out.
ShardHeader write_shard(const CreateFile& create, std::int64_t rows, const Columns& columns,
                        const WriterOptions& options, const Helpers& helpers);

// Fills a new file with these bytes and syncs it, as fast as the disk takes them.
void write_copy(const File& file, std::span<const std::byte> bytes);

}  // namespace stoker
