#include "lib/storage/bulk_read.h"

#include <algorithm>
#include <tuple>

#include "lib/storage/mapping.h"
#include "lib/storage/shard_column.h"
#include "lib/tensor/bits.h"
#include "lib/tensor/huge_page.h"

namespace stoker {
namespace {

constexpr std::uint64_t kScrap = kHugePageSize / 16;

}  // namespace

void list_stretches(const Range& range, Ranges& stretches) {
  const ShardColumn& column = *range.column;
  const Extent wanted = column.extent_of(range.bytes);
  const Extent data = column.header().data;
  std::uint64_t at = wanted.offset / kHugePageSize * kHugePageSize;
  std::uint64_t end = round_up(wanted.end(), kHugePageSize);
  // A shuffle would come to a scrap at either end late, and keep reading ahead until then.
  if (at > data.offset && at - data.offset < kScrap) at -= kHugePageSize;
  if (end < data.end() && data.end() - end < kScrap) end += kHugePageSize;
  for (; at < end; at += kHugePageSize) {
    const std::uint64_t first = std::max(at, data.offset);
    stretches.push_back({column.home().file.subspan(first, std::min(at + kHugePageSize, data.end()) - first), &column});
  }
}

bool fills_huge_page(const Range& stretch) { return stretch.bytes.size() >= kHugePageSize - kScrap; }

void read_stretch(const Range& stretch, const HugePageReader* reader, bool and_check) {
  const Extent extent = stretch.column->extent_of(stretch.bytes);
  if (reader == nullptr || !reader->read(extent.offset / kHugePageSize * kHugePageSize)) will_need(stretch.bytes);
  if (is_readable(stretch.bytes) && and_check) std::ignore = stretch.column->home().pages.check(extent);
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
  return read_past_cache(home.path, extent.offset, {out, extent.size}) == in_file;
}

bool is_sound_copy(const Range& pages, const std::byte* copy) {
  const Extent extent = pages.column->extent_of(pages.bytes);
  return pages.column->home().pages.check_copy(extent.offset / kPageSize, {copy, extent.size});
}

}  // namespace stoker
