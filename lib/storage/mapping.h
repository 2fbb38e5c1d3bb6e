#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>

#include "lib/tensor/shared_bytes.h"

// The one place that fetches a shard's bytes.
namespace stoker {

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

// A whole file, to be read mostly in order.
SharedBytes map_file(const std::filesystem::path& path);

// madvise(2), for the pages that hold these bytes.
bool advise(std::span<const std::byte> bytes, int advice);

// Starts reading part of a mapping from the disk.
void will_need(std::span<const std::byte> bytes);

// How much of these mapped bytes is in the page cache. Linux says all, of any file that the user may not write.
double cached_share(std::span<const std::byte> bytes);

// Reads part of a mapping in. False where touching it would raise SIGBUS; before Linux 5.14, always true.
bool is_readable(std::span<const std::byte> bytes);

// Reads a file into the page cache in huge pages, where the kernel and the file system can. That takes a thirtieth of
// the CPU time of `will_need`, but waits for the disk. Safe to use from any thread.
class HugePageReader {
 public:
  // `mapped` is the whole file. Advice on that mapping itself would change what other readers' faults read.
  HugePageReader(const std::filesystem::path& path, std::span<const std::byte> mapped);

  bool is_for(const std::filesystem::path& path, std::span<const std::byte> mapped) const {
    return mapped.data() == mapped_.data() && path == path_;
  }
  // The offset must be aligned to a huge page. Returns whether that page's bytes are known to be cached now.
  bool read(std::uint64_t offset) const;

 private:
  std::filesystem::path path_;
  std::span<const std::byte> mapped_;
  std::optional<Mapping> advised_;
};

// All three must be aligned to 4 KiB. Returns how many bytes it read, which is none if the file system cannot.
std::size_t read_past_cache(const std::filesystem::path& path, std::uint64_t offset, std::span<std::byte> out);

}  // namespace stoker
