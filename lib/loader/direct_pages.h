#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "lib/loader/buffer_pool.h"
#include "lib/storage/cell.h"

namespace stoker {

// Checked copies of some mapped pages, read past the page cache.
class DirectPages {
 public:
  // The ranges are of plain columns, in the order of their addresses. The pins keep those addresses theirs.
  DirectPages(const Ranges& ranges, std::shared_ptr<const Pins> pins, const BufferPool& pool);

  // Call it once for the index of each range, from any threads, before `redirect`.
  void read(std::size_t index);
  // Points the cells that have a sound copy here at it, for as long as this object lives.
  void redirect(Cells& cells) const;

 private:
  struct Part {
    Range pages;
    std::byte* copy = nullptr;
    bool sound = false;
  };

  std::vector<Part> parts_;
  std::shared_ptr<const Pins> pins_;
  Blob memory_;
};

}  // namespace stoker
