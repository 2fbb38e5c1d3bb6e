#include "lib/loader/direct_pages.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "lib/storage/bulk_read.h"
#include "lib/storage/mapping.h"
#include "lib/storage/shard_header.h"

namespace stoker {

DirectPages::DirectPages(const Ranges& ranges, std::shared_ptr<const Pins> pins, const BufferPool& pool)
    : pins_(std::move(pins)) {
  std::size_t total = 0;
  for (const Range& range : ranges) total += parts_.emplace_back(Part{pages_of(range)}).pages.bytes.size();
  memory_ = pool.acquire(total + kPageSize);
  auto* copy = static_cast<std::byte*>(memory_.raw());
  copy += -reinterpret_cast<std::uintptr_t>(copy) % kPageSize;
  for (Part& part : parts_) part.copy = std::exchange(copy, copy + part.pages.bytes.size());
}

void DirectPages::read(std::size_t index) {
  Part& part = parts_[index];
  part.sound = read_pages(part.pages, part.copy);
  if (!part.sound) will_need(part.pages.bytes);
}

void DirectPages::redirect(Cells& cells) const {
  const auto start_of = [](const Part& part) { return part.pages.bytes.data(); };
  for (Cell& cell : cells.cells) {
    if (cell.size == 0 || !cell.lies_in_place()) continue;
    const auto after = std::ranges::upper_bound(parts_, cell.data, {}, start_of);
    if (after == parts_.begin()) continue;
    const Part& part = *std::prev(after);
    const auto offset = static_cast<std::uint64_t>(cell.data - start_of(part));
    if (part.sound && offset + cell.size <= part.pages.bytes.size()) cell = {part.copy + offset, cell.size, nullptr, 0};
  }
}

}  // namespace stoker
