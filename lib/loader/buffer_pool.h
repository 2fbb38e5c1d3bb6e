#pragma once

#include <cstddef>
#include <memory>

#include "stoker/blob.h"

namespace stoker {

// The one place that allocates a batch's memory. Safe to use from any thread.
// A buffer comes back on its last release, which may be after the pool is gone, or in a forked child.
class BufferPool {
 public:
  // Keeps at most this many buffers that nobody is using. Those under `smallest` bytes come from the heap, which
  // for a few of them is as quick, and takes no lock that the threads share.
  explicit BufferPool(std::size_t most_idle, std::size_t smallest = 16 << 10);
  BufferPool(const BufferPool&) = delete;
  BufferPool& operator=(const BufferPool&) = delete;
  ~BufferPool() { close(); }

  // Uninitialized, and aligned to 64 bytes.
  Blob acquire(std::size_t size) const;
  // Raises the number of idle buffers that it keeps.
  void keep_at_least(std::size_t most_idle) const;
  // Frees the idle buffers, and from now on each that comes back.
  void close() const;

 private:
  struct Shelf;
  struct Lease;

  std::shared_ptr<Shelf> shelf_;
  std::size_t smallest_;
};

}  // namespace stoker
