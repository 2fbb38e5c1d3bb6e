#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "lib/storage/shard_header.h"
#include "lib/tensor/prefetch.h"

namespace stoker {

// Checks a mapped shard's pages against their checksums, each once. Safe to use from any thread.
// Extents must lie within the body.
class PageChecker {
 public:
  PageChecker(std::span<const std::byte> file, const ShardHeader& header, bool enabled);

  bool is_page_checked(std::uint64_t page) const { return ((word(page / 64) >> (page % 64)) & 1) != 0; }
  bool is_checked(Extent extent) const {
    if (extent.size == 0) return true;
    const std::uint64_t first = extent.offset / kPageSize;
    const std::uint64_t last = (extent.end() - 1) / kPageSize;
    if (last - first > 1) return first_unchecked(first, last + 1) > last;
    return ((word(first / 64) >> (first % 64)) & (word(last / 64) >> (last % 64)) & 1) != 0;  // With no branch.
  }
  // `end` if there is none before it.
  std::uint64_t first_unchecked(std::uint64_t page, std::uint64_t end) const;

  // Starts fetching what checking this page will compare it with.
  void prefetch_checksum(std::uint64_t page) const { prefetch(checksum_of(page)); }
  // Checks every page of the extent, and returns whether all are sound.
  [[nodiscard]] bool check(Extent extent) const;
  // The same for whole pages that were read elsewhere. That says nothing of the mapped ones.
  // It is done even where checks are off, since only it shows that they came from the same file.
  [[nodiscard]] bool check_copy(std::uint64_t first_page, std::span<const std::byte> copy) const;
  std::span<const std::byte> checksums_of(Extent extent) const;

 private:
  bool is_sound(std::uint64_t page, const std::byte* bytes, bool next_follows) const;
  const std::byte* checksum_of(std::uint64_t page) const { return file_.data() + body_end_ + page * sizeof salt_; }
  std::uint64_t word(std::uint64_t index) const { return checked_[index].load(std::memory_order_relaxed); }

  std::span<const std::byte> file_;
  std::uint64_t body_end_;
  std::uint64_t salt_;
  mutable std::vector<std::atomic<std::uint64_t>> checked_;
};

}  // namespace stoker
