#pragma once

#include <string>
#include <vector>

#include "lib/storage/shard_header.h"
#include "lib/storage/threads.h"
#include "stoker/column.h"
#include "stoker/writer.h"

namespace stoker {

// A column as a shard stores it. The header lacks only its extents.
struct EncodedColumn {
  ColumnHeader header;
  ByteBuffer index{};
  ByteBuffer dictionary{};
  std::vector<ByteBuffer> compressed{};  // The data, in pieces. Without compression it is the column's bytes.
};

// Pillow's masks have 255 for true, which some frameworks add up as it is.
void make_truths_one(Column& column);

// The column must have at least one value.
EncodedColumn encode_column(const std::string& name, const Column& column, Compression compression,
                            const Helpers& helpers);

}  // namespace stoker
