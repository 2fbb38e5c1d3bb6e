#include "lib/storage/mapping.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <boost/interprocess/file_mapping.hpp>
#include <boost/interprocess/mapped_region.hpp>
#include <cerrno>
#include <cstdint>
#include <vector>

#include "lib/storage/file.h"
#include "lib/tensor/bits.h"
#include "lib/tensor/huge_page.h"
#include "lib/tensor/message.h"

namespace stoker {
namespace {

namespace ipc = boost::interprocess;

std::span<std::byte> from_page_start(std::span<const std::byte> bytes) {
  const std::size_t before = reinterpret_cast<std::uintptr_t>(bytes.data()) % getpagesize();
  return {const_cast<std::byte*>(bytes.data()) - before, before + bytes.size()};
}

}  // namespace

Mapping::Mapping(const std::filesystem::path& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);  // Refuses a pipe, where open would wait.
  errno = error.value();
  if (error) fail_system(path, "open");
  if (size == 0) return;
  try {
    const auto region =
        std::make_shared<ipc::mapped_region>(ipc::file_mapping(path.c_str(), ipc::read_only), ipc::read_only);
    region->advise(ipc::mapped_region::advice_random);
    bytes_ = {static_cast<const std::byte*>(region->get_address()), region->get_size()};
    region_ = region;
  } catch (const ipc::interprocess_exception& failure) {
    errno = failure.get_native_error();
    fail_system(path, "map");
  }
}

SharedBytes map_file(const std::filesystem::path& path) {
  Blob mapping = Blob::make<Mapping>(path);
  const auto bytes = mapping.get<Mapping>().bytes();
  advise(bytes, MADV_NORMAL);  // Turns read-ahead back on.
  return {bytes, std::move(mapping)};
}

bool advise(std::span<const std::byte> bytes, int advice) {
  const std::span<std::byte> pages = from_page_start(bytes);
  return madvise(pages.data(), pages.size(), advice) == 0;
}

double cached_share(std::span<const std::byte> bytes) {
  const std::span<std::byte> pages = from_page_start(bytes);
  std::vector<unsigned char> states(divide_up<std::size_t>(pages.size(), getpagesize()));
  if (mincore(pages.data(), pages.size(), states.data()) != 0) return 0;
  const auto cached = std::ranges::count_if(states, [](unsigned char state) { return (state & 1) != 0; });
  return static_cast<double>(cached) / static_cast<double>(states.size());
}

void will_need(std::span<const std::byte> bytes) {
  // Linux cuts each request down to the device's read-ahead or largest transfer, which may be this small.
  constexpr std::size_t kRequest = 128 << 10;
  if (bytes.empty()) return;
  const std::span<std::byte> pages = from_page_start(bytes);
  for (std::size_t at = 0; at < pages.size(); at += kRequest)
    advise(pages.subspan(at, std::min(kRequest, pages.size() - at)), MADV_WILLNEED);
}

bool is_readable(std::span<const std::byte> bytes) {
  return bytes.empty() || advise(bytes, MADV_POPULATE_READ) || (errno != EFAULT && errno != EHWPOISON);
}

HugePageReader::HugePageReader(const std::filesystem::path& path, std::span<const std::byte> mapped)
    : path_(path), mapped_(mapped) {
  try {
    const Mapping mapping(path);
    if (mapping.bytes().size() == mapped.size() && advise(mapping.bytes(), MADV_HUGEPAGE)) advised_ = mapping;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): then it reads nothing.
  }
}

bool HugePageReader::read(std::uint64_t offset) const {
  if (!advised_ || offset + kHugePageSize > mapped_.size()) return false;
  const auto page = mapped_.subspan(offset, kHugePageSize);
  const double share = cached_share(page);
  const bool was_missing = share < 0.5;
  // One small page in its place would make the kernel read all of it in small ones.
  if (was_missing && share > 0) {
    advise(page, MADV_DONTNEED);
    posix_fadvise(File(path_, O_RDONLY | O_NONBLOCK).descriptor(), static_cast<off_t>(offset), kHugePageSize,
                  POSIX_FADV_DONTNEED);
  }
  return is_readable(advised_->bytes().subspan(offset, 1)) && was_missing && cached_share(page.last(1)) == 1;
}

std::size_t read_past_cache(const std::filesystem::path& path, std::uint64_t offset, std::span<std::byte> out) try {
  const File file(path, O_RDONLY | O_DIRECT | O_NONBLOCK);
  return std::max<ssize_t>(
      TEMP_FAILURE_RETRY(pread(file.descriptor(), out.data(), out.size(), static_cast<off_t>(offset))), 0);
} catch (const Error&) {
  return 0;
}

}  // namespace stoker
