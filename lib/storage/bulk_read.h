#pragma once

#include <cstddef>

#include "lib/storage/cell.h"
#include "lib/storage/mapping.h"

// Two ways to read a column's data that cost far less CPU time than advice to the kernel. Both wait for the disk.
// Neither reports damage or failure: those wait for the row's own turn through the mapping.
namespace stoker {

// Adds each stretch of the column's data that the range overlaps: a huge page, or less at the data's ends.
void list_stretches(const Range& range, Ranges& stretches);
// Whether a stretch is so nearly a whole huge page that reading all of that wastes little.
bool fills_huge_page(const Range& stretch);
// Brings a stretch into the page cache: as a huge page, if it is given its shard's reader.
void read_stretch(const Range& stretch, const HugePageReader* reader, bool and_check);

// The whole pages that hold a range.
Range pages_of(const Range& range);
// Reads such pages into `out`, which is aligned like them, past the page cache. Returns whether it could.
bool read_pages(const Range& pages, std::byte* out);
bool is_sound_copy(const Range& pages, const std::byte* copy);

}  // namespace stoker
