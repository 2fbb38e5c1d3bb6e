#include "lib/loader/direct_pages.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "lib/storage/bulk_read.h"
#include "lib/storage/mapping.h"
#include "lib/storage/shard_header.h"

namespace stoker {
namespace {

// The last of the starts that is not past `at`, or the first. It has no branch to mispredict.
std::size_t last_up_to(std::span<const std::byte* const> starts, const std::byte* at) {
  std::size_t first = 0;
  for (std::size_t count = starts.size(); count > 1; count -= count / 2)
    first += count / 2 * std::size_t{starts[first + count / 2] <= at};
  return first;
}

}  // namespace

DirectPages::DirectPages(const Ranges& ranges, std::shared_ptr<const Pins> pins, const BufferPool& pool,
                         bool checks_at_once)
    : pins_(std::move(pins)), checks_at_once_(checks_at_once) {
  std::size_t total = 0;
  for (const Range& range : ranges) {
    const std::span pages = parts_.emplace_back(Part{pages_of(range)}).pages.bytes;
    starts_.push_back(pages.data());
    total += pages.size();
  }
  memory_ = pool.acquire(total + kPageSize);
  checked_ = std::vector<std::atomic<bool>>(total / kPageSize);
  auto* copy = static_cast<std::byte*>(memory_.raw());
  copy += -reinterpret_cast<std::uintptr_t>(copy) % kPageSize;
  for (Part& part : parts_) part.copy = std::exchange(copy, copy + part.pages.bytes.size());
}

std::uint64_t DirectPages::read(std::size_t index) {
  Part& part = parts_[index];
  part.is_read = read_pages(part.pages, part.copy) && (!checks_at_once_ || is_sound_copy(part.pages, part.copy));
  if (!part.is_read) will_need(part.pages.bytes);
  return part.pages.bytes.size();
}

void DirectPages::redirect(std::span<Cell> cells) const {
  for (Cell& cell : cells) {
    if (cell.size == 0) continue;
    const std::size_t index = last_up_to(starts_, cell.data);
    const Part& part = parts_[index];
    const std::uint64_t offset =
        reinterpret_cast<std::uintptr_t>(cell.data) - reinterpret_cast<std::uintptr_t>(starts_[index]);
    const std::size_t size = part.pages.bytes.size();
    if (offset < size && cell.size <= size - offset && part.is_read && cell.lies_in_place())
      cell = {part.copy + offset, cell.size, checks_at_once_ ? nullptr : this, static_cast<std::int64_t>(index)};
  }
}

void DirectPages::check(const Cell& cell) const {
  const Part& part = parts_[cell.key];
  const auto start = static_cast<std::size_t>(cell.data - part.copy);
  for (std::size_t at = start / kPageSize * kPageSize; at < start + cell.size; at += kPageSize) {
    std::atomic<bool>& checked = checked_[(part.copy + at - parts_[0].copy) / kPageSize];
    if (checked.load(std::memory_order_relaxed)) continue;
    if (!is_sound_copy({part.pages.bytes.subspan(at, kPageSize), part.pages.column}, part.copy + at)) throw Unsound();
    checked.store(true, std::memory_order_relaxed);
  }
}

void DirectPages::copy(const Cell& cell, std::uint64_t offset, std::span<std::byte> out) const {
  copy_and_check({cell.data + offset, out.size(), this, cell.key}, out.data(), false);
}

}  // namespace stoker
