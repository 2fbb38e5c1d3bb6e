#pragma once

#include <cstdint>
#include <functional>

#include "stoker/dataset.h"

namespace stoker {

// Calls visit(block, first_row) for all the rows in order, about kChunkBytes at a time.
void for_each_block(const Dataset& dataset, const std::function<void(const Columns&, std::int64_t)>& visit);

std::int64_t row_count(const Columns& block);
std::uint64_t byte_count(const Columns& block);

}  // namespace stoker
