#include "stoker/byte_buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <limits>
#include <new>

#include "lib/tensor/bits.h"
#include "lib/tensor/huge_page.h"

namespace stoker {
namespace {

constexpr std::align_val_t kAlignment{64};

// A buffer of a huge page or more is a mapping of its own.
std::byte* mapped(void* address, std::size_t size) {
  if (address == MAP_FAILED) throw std::bad_alloc();
  madvise(address, size, MADV_HUGEPAGE);  // Only a hint.
  return static_cast<std::byte*>(address);
}

}  // namespace

ByteBuffer::~ByteBuffer() {
  if (capacity_ >= kHugePageSize) {
    munmap(data_, capacity_);
  } else {
    operator delete(data_, kAlignment);
  }
}

void ByteBuffer::grow(std::size_t count) {
  if (count > std::numeric_limits<std::size_t>::max() / 4) throw std::bad_alloc();
  std::size_t capacity = std::max(size_ + count, capacity_ * 2);
  if (capacity >= kHugePageSize) capacity = round_up(capacity, kHugePageSize);
  if (capacity_ >= kHugePageSize) {
    data_ = mapped(mremap(data_, capacity_, capacity, MREMAP_MAYMOVE), capacity);
    capacity_ = capacity;
    return;
  }
  ByteBuffer larger;
  larger.data_ =
      capacity >= kHugePageSize
          ? mapped(mmap(nullptr, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), capacity)
          : static_cast<std::byte*>(operator new(capacity, kAlignment));
  larger.capacity_ = capacity;
  larger.append(bytes());
  swap(larger);
}

}  // namespace stoker
