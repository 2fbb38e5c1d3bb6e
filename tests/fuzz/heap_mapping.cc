// AddressSanitizer does not know where a mapped file ends. So, by way of the linker's --wrap, mapping a file
// reads it into the heap instead.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <mutex>
#include <set>

namespace {

std::mutex mutex;
std::set<void*>& copies = *new std::set<void*>;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the linker sets these names.
extern "C" {

void* __real_mmap(void* address, size_t size, int protection, int flags, int descriptor, off_t offset);
int __real_munmap(void* address, size_t size);

void* __wrap_mmap(void* address, size_t size, int protection, int flags, int descriptor, off_t offset) {
  if (descriptor < 0) return __real_mmap(address, size, protection, flags, descriptor, offset);
  void* copy = nullptr;
  if (posix_memalign(&copy, getpagesize(), size) != 0 || pread(descriptor, copy, size, offset) != size) std::abort();
  const std::scoped_lock lock(mutex);
  return *copies.insert(copy).first;
}

int __wrap_munmap(void* address, size_t size) {
  if (const std::scoped_lock lock(mutex); copies.erase(address) == 0) return __real_munmap(address, size);
  std::free(address);
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
