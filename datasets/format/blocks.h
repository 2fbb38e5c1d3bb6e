#pragma once

#include <cstdint>
#include <functional>

#include "stoker/dataset.h"
#include "stoker/writer.h"

namespace stoker {

// Calls visit(block, first_row) for all the rows in order, about kChunkBytes at a time.
void for_each_block(const Dataset& dataset, const std::function<void(const Columns&, std::int64_t)>& visit);

// The rows for the block after this one, so that it takes about kChunkBytes.
std::int64_t next_block_rows(const Columns& block);

// All of its rows, and its metadata.
void append_dataset(Writer& writer, const Dataset& dataset);

// Progress, from 0 to 1.
inline double share_of(std::uint64_t part, std::uint64_t whole) {
  return part >= whole ? 1 : static_cast<double>(part) / static_cast<double>(whole);
}

std::int64_t row_count(const Columns& block);
std::uint64_t byte_count(const Columns& block);

}  // namespace stoker
