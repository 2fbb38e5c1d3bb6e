#include "lib/storage/bulk_read.h"

#include <algorithm>
#include <tuple>

#include "lib/storage/mapping.h"
#include "lib/storage/shard_column.h"
#include "lib/tensor/bits.h"

namespace stoker {

void list_stretches(const Range& range, Ranges& stretches) {
  const ShardColumn& column = *range.column;
  const Extent wanted = column.extent_of(range.bytes);
  const Extent data = column.header().data;
  for (std::uint64_t at = wanted.offset / kHugePageSize * kHugePageSize; at < wanted.end(); at += kHugePageSize) {
    const std::uint64_t first = std::max(at, data.offset);
    stretches.push_back({column.home().file.subspan(first, std::min(at + kHugePageSize, data.end()) - first), &column});
  }
}

void read_stretch(const Range& stretch) {
  const ShardColumn::Home& home = stretch.column->home();
  const Extent extent = stretch.column->extent_of(stretch.bytes);
  if (extent.size == kHugePageSize) read_as_huge_page(home.path, extent.offset, stretch.bytes);
  will_need(stretch.bytes);
  if (is_readable(stretch.bytes)) std::ignore = home.pages.check(extent);
}

Range pages_of(const Range& range) {
  const Extent extent = range.column->extent_of(range.bytes);
  const std::uint64_t before = extent.offset % kPageSize;
  return {{range.bytes.data() - before, round_up(before + extent.size, kPageSize)}, range.column};
}

bool read_pages(const Range& pages, std::byte* out) {
  const ShardColumn::Home& home = pages.column->home();
  const Extent extent = pages.column->extent_of(pages.bytes);
  const std::uint64_t in_file = std::min(extent.end(), home.file.size()) - extent.offset;
  return read_past_cache(home.path, extent.offset, {out, extent.size}) == in_file &&
         home.pages.check_copy(extent.offset / kPageSize, {out, extent.size});
}

}  // namespace stoker
