#include "lib/loader/buffer_pool.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <mutex>
#include <thread>
#include <vector>

#include "lib/storage/mapping.h"
#include "lib/storage/threads.h"
#include "lib/tensor/bits.h"
#include "lib/tensor/huge_page.h"
#include "stoker/byte_buffer.h"

namespace stoker {
namespace {

constexpr std::size_t kLargestInCache = 1 << 20;
// One system call saves a fault for each page. Larger buffers lie in huge pages, which have few faults to save.
constexpr std::size_t kLargestPopulated = kHugePageSize;

struct Buffer {
  ByteBuffer memory;
  std::thread::id last_writer;
};

}  // namespace

struct BufferPool::Shelf {
  bool inherited() const { return generation != process_generation(); }

  std::uint64_t generation = process_generation();
  std::mutex mutex;
  std::size_t most_idle = 0;
  std::vector<Buffer> idle;  // The most recent last.
};

struct BufferPool::Lease {
  Lease() = default;
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() {
    if (shelf->inherited()) return;
    const std::scoped_lock lock(shelf->mutex);
    shelf->idle.push_back(std::move(buffer));
    if (shelf->idle.size() <= shelf->most_idle) return;
    buffer = std::move(shelf->idle.front());  // Freed after the lock.
    shelf->idle.erase(shelf->idle.begin());
  }

  std::shared_ptr<Shelf> shelf;
  Buffer buffer;
};

BufferPool::BufferPool(std::size_t most_idle, std::size_t smallest)
    : shelf_(std::make_shared<Shelf>()), smallest_(smallest) {
  shelf_->most_idle = most_idle;
}

Blob BufferPool::acquire(std::size_t size) const {
  if (size < smallest_ || shelf_->inherited()) return Blob::allocate(size);
  const auto lease = std::make_shared<Lease>();
  lease->shelf = shelf_;
  const auto fits = [size](const Buffer& buffer) {
    return buffer.memory.size() >= size && buffer.memory.size() / 4 <= size;
  };
  const std::thread::id me = std::this_thread::get_id();
  {
    const std::scoped_lock lock(shelf_->mutex);
    std::vector<Buffer>& idle = shelf_->idle;
    // One that this thread wrote last may still be in its core's cache. Taking one from another core's is slow, and
    // leaves that thread to do the same, so while the shelf has room a new one is better.
    auto found =
        std::find_if(idle.rbegin(), idle.rend(), [&](const Buffer& b) { return b.last_writer == me && fits(b); });
    const bool new_is_better = size <= kLargestInCache && idle.size() < shelf_->most_idle / 2;
    if (found == idle.rend() && !new_is_better) found = std::find_if(idle.rbegin(), idle.rend(), fits);
    if (found != idle.rend()) {
      lease->buffer = std::move(*found);
      idle.erase(std::next(found).base());
    }
  }
  // Rounding up lets batches of about one size share buffers.
  if (lease->buffer.memory.size() == 0) {
    const std::span<std::byte> fresh = lease->buffer.memory.extend(round_up(size, std::bit_floor(size) / 4));
    if (size <= kLargestPopulated) advise(fresh.first(size), MADV_POPULATE_WRITE);
  }
  lease->buffer.last_writer = me;
  return Blob(std::shared_ptr<std::byte>(lease, lease->buffer.memory.data()));
}

void BufferPool::keep_at_least(std::size_t most_idle) const {
  if (shelf_->inherited()) return;
  const std::scoped_lock lock(shelf_->mutex);
  shelf_->most_idle = std::max(shelf_->most_idle, most_idle);
}

void BufferPool::close() const {
  if (shelf_->inherited()) {
    // A thread of the parent may have been changing the shelf, so it must never be destroyed.
    [[maybe_unused]] const auto* abandoned = new std::shared_ptr(shelf_);
    return;
  }
  std::vector<Buffer> freed_after_the_lock;
  const std::scoped_lock lock(shelf_->mutex);
  shelf_->most_idle = 0;
  freed_after_the_lock.swap(shelf_->idle);
}

}  // namespace stoker
