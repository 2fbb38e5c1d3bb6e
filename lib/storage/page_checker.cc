#include "lib/storage/page_checker.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "lib/tensor/bits.h"

namespace stoker {

PageChecker::PageChecker(std::span<const std::byte> file, const ShardHeader& header, bool enabled)
    : file_(file), body_end_(header.body_end), salt_(header.page_salt), checked_(header.pages() / 64 + 1) {
  if (!enabled) std::ranges::fill(checked_, ~std::uint64_t{0});
}

std::uint64_t PageChecker::first_unchecked(std::uint64_t page, std::uint64_t end) const {
  while (page < end) {
    const int run = std::countr_one(word(page / 64) >> (page % 64));
    page += run;
    if (run == 0 || page % 64 != 0) break;
  }
  return std::min(page, end);
}

bool PageChecker::is_sound(std::uint64_t page, const std::byte* bytes, bool next_follows) const {
  const Extent extent = page_extent(page, body_end_);
  const std::span covered(bytes + extent.offset % kPageSize, extent.size);
  const auto expected = load<std::uint64_t>(checksum_of(page));
  return (next_follows ? hash64_in_run(covered) : hash64(covered)) + salt_ == expected;
}

bool PageChecker::check_copy(std::uint64_t first_page, std::span<const std::byte> copy) const {
  for (std::size_t at = 0; at < copy.size(); at += kPageSize) {
    if (!is_sound(first_page + at / kPageSize, &copy[at], at + kPageSize < copy.size())) return false;
  }
  return true;
}

bool PageChecker::check(Extent extent) const {
  if (extent.size == 0) return true;
  bool sound = true;
  std::uint64_t passed = 0;
  const std::uint64_t end = divide_up(extent.end(), kPageSize);
  for (std::uint64_t page = extent.offset / kPageSize; page < end; ++page) {
    if (!is_page_checked(page)) {
#ifdef __x86_64__
      // Another core may own this word. Asking for it now hides the wait behind the hash.
      asm("prefetchw %0" : : "m"(checked_[page / 64]));
#endif
      // A short extent has usually just been copied.
      const bool matches = is_sound(page, &file_[page * kPageSize], extent.size > 4 * kPageSize && page + 1 < end);
      passed |= std::uint64_t{matches} << (page % 64);
      sound = sound && matches;
    }
    // Other cores read these words for every row, so write each as seldom as possible.
    if (passed != 0 && (page % 64 == 63 || page + 1 == end)) {
      checked_[page / 64].fetch_or(std::exchange(passed, 0), std::memory_order_relaxed);
    }
  }
  return sound;
}

std::span<const std::byte> PageChecker::checksums_of(Extent extent) const {
  const std::uint64_t first = extent.offset / kPageSize;
  return {checksum_of(first), checksum_of(divide_up(extent.end(), kPageSize))};
}

}  // namespace stoker
