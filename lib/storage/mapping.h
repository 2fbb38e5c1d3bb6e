#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>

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

// Starts reading part of a mapping from the disk.
void will_need(std::span<const std::byte> bytes);

// Whether these mapped bytes are all in the page cache. Linux says so of any file that the user may not write.
bool is_cached(std::span<const std::byte> bytes);

// Reads part of a mapping in. False where touching it would raise SIGBUS; before Linux 5.14, always true.
bool is_readable(std::span<const std::byte> bytes);

}  // namespace stoker
