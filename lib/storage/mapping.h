#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>

// The one place that fetches a shard's bytes.
namespace stoker {

inline constexpr std::size_t kHugePageSize = 2 << 20;

// A whole file, read-only. It holds no descriptor. The kernel reads only the pages that are touched,
// or asked for with will_need.
class Mapping {
 public:
  explicit Mapping(const std::filesystem::path& path);

  std::span<const std::byte> bytes() const { return bytes_; }

 private:
  std::shared_ptr<void> region_;
  std::span<const std::byte> bytes_;
};

// madvise(2), for the pages that hold these bytes.
bool advise(std::span<const std::byte> bytes, int advice);

// Starts reading part of a mapping from the disk.
void will_need(std::span<const std::byte> bytes);

// How much of these mapped bytes is in the page cache. Linux says all, of any file that the user may not write.
double cached_share(std::span<const std::byte> bytes);

// Reads part of a mapping in. False where touching it would raise SIGBUS; before Linux 5.14, always true.
bool is_readable(std::span<const std::byte> bytes);

// Reads an aligned 2 MiB of a file into the page cache as one page, where the kernel and the file system can.
// That takes a thirtieth of the CPU time of `will_need`, but waits for the disk. `mapped` is the same part.
void read_as_huge_page(const std::filesystem::path& path, std::uint64_t offset, std::span<const std::byte> mapped);

// All three must be aligned to 4 KiB. Returns how many bytes it read, which is none if the file system cannot.
std::size_t read_past_cache(const std::filesystem::path& path, std::uint64_t offset, std::span<std::byte> out);

}  // namespace stoker
