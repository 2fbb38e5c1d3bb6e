#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <span>
#include <vector>

#include "lib/loader/buffer_pool.h"
#include "lib/storage/cell.h"

namespace stoker {

// Copies of some mapped pages, read past the page cache. Each is checked before it is used.
class DirectPages final : public CellSource {
 public:
  // A copy is damaged, or of a file that has replaced the mapped one. Only the mapping can tell which.
  struct Unsound : std::exception {};

  // The ranges are of plain columns, in the order of their addresses. The pins keep those addresses theirs.
  // Leaving the check to the batch's copy spares reading the pages from memory twice.
  DirectPages(const Ranges& ranges, std::shared_ptr<const Pins> pins, const BufferPool& pool, bool checks_at_once);

  std::size_t size() const { return parts_.size(); }
  // Call it once for each index, from any threads, before `redirect`. Returns the bytes that it read.
  std::uint64_t read(std::size_t index);
  // Points the cells that have a copy here at it, for as long as this object lives. Using them may throw Unsound.
  void redirect(std::span<Cell> cells) const;

  bool is_in_place() const override { return true; }
  void check(const Cell& cell) const override;
  void copy(const Cell& cell, std::uint64_t offset, std::span<std::byte> out) const override;

 private:
  struct Part {
    Range pages;
    std::byte* copy = nullptr;
    bool is_read = false;
  };

  std::vector<Part> parts_;
  std::vector<const std::byte*> starts_;  // Of the parts' mapped pages.
  std::shared_ptr<const Pins> pins_;
  bool checks_at_once_;
  Blob memory_;
  mutable std::vector<std::atomic<bool>> checked_;  // For each page of the copies.
};

}  // namespace stoker
