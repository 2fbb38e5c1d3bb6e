#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "lib/dataset/table.h"
#include "lib/storage/cell.h"

// For views whose rows are put together from excerpts of a token field's rows.
namespace stoker {

// `count` elements of a row, from element `first` on.
struct Excerpt {
  std::int64_t row;
  std::int64_t first;
  std::int64_t count;
};

// The field's index. Throws unless it has one dimension and whole-byte numbers, and `length` is positive.
std::size_t token_field(const Table& table, std::string_view name, std::int64_t length);

// Locates a value of `like` for each group of excerpts: group i ends at ends[i]. What the excerpts leave
// of a value is taken from `padding`, which is then a whole value and outlives the cells.
void locate_pieces(const Table& source, std::size_t field, const std::vector<Excerpt>& excerpts,
                   const std::vector<std::size_t>& ends, const Field& like, const std::byte* padding, Cells& out,
                   Pins& pins);

}  // namespace stoker
