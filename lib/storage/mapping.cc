#include "lib/storage/mapping.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <boost/interprocess/file_mapping.hpp>
#include <boost/interprocess/mapped_region.hpp>
#include <cerrno>
#include <cstdint>
#include <vector>

#include "lib/tensor/message.h"

namespace stoker {

namespace ipc = boost::interprocess;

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

bool is_cached(std::span<const std::byte> bytes) {
  const auto page = static_cast<std::size_t>(getpagesize());
  const std::size_t before = reinterpret_cast<std::uintptr_t>(bytes.data()) % page;
  std::vector<unsigned char> pages((before + bytes.size() + page - 1) / page);
  return mincore(const_cast<std::byte*>(bytes.data() - before), before + bytes.size(), pages.data()) == 0 &&
         std::ranges::all_of(pages, [](unsigned char state) { return (state & 1) != 0; });
}

void will_need(std::span<const std::byte> bytes) {
  // Linux cuts each request down to the device's read-ahead or largest transfer, which may be this small.
  constexpr std::size_t kRequest = 128 << 10;
  static const auto kPage = static_cast<std::size_t>(getpagesize());
  if (bytes.empty()) return;
  const std::byte* end = bytes.data() + bytes.size();
  for (const std::byte* at = bytes.data() - reinterpret_cast<std::uintptr_t>(bytes.data()) % kPage; at < end;
       at += kRequest) {
    madvise(const_cast<std::byte*>(at), std::min<std::size_t>(kRequest, end - at), MADV_WILLNEED);  // Only a hint.
  }
}

bool is_readable(std::span<const std::byte> bytes) {
  constexpr int kPopulateRead = 22;  // MADV_POPULATE_READ, which older headers lack.
  const std::size_t lead = reinterpret_cast<std::uintptr_t>(bytes.data()) % getpagesize();
  return bytes.empty() ||
         madvise(const_cast<std::byte*>(bytes.data() - lead), lead + bytes.size(), kPopulateRead) == 0 ||
         (errno != EFAULT && errno != EHWPOISON);
}

}  // namespace stoker
