#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string_view>

#include "datasets/format/row_builder.h"

namespace stoker::mds {

// Sets a field of the current row from a column's bytes.
using Decoder = std::function<void(std::span<const std::byte> data, std::size_t field, RowBuilder& rows)>;

// For every encoding but "json". Throws for one that has no dtype.
Decoder decoder_of(std::string_view encoding);

}  // namespace stoker::mds
