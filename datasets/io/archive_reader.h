#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "datasets/io/stream.h"

struct archive;

namespace stoker {

// Opens the same bytes again, from an offset on.
using Reopen = std::function<std::unique_ptr<Stream>(std::uint64_t offset)>;

inline bool starts_like_tar(std::string_view head) {
  return head.size() >= 512 && head.substr(257).starts_with("ustar");
}

// The members of an archive in order, through libarchive. As a Stream it reads the current member.
class ArchiveReader final : public Stream {
 public:
  struct Member {
    std::string name;
    bool is_link = false;
  };

  static std::unique_ptr<ArchiveReader> tar(std::unique_ptr<Stream> stream);
  static std::unique_ptr<ArchiveReader> zip(Reopen reopen);
  // The content of a zstd, xz, bzip2 or lz4 stream.
  static std::unique_ptr<Stream> decompress(std::unique_ptr<Stream> stream);

  // Moves to the next file or link. Empty at the end.
  std::optional<Member> next();
  // Reads the rest of the member, which checks its checksum.
  void finish_member();

  double progress() const override { return stream_->progress(); }

 private:
  enum class Kind : std::uint8_t { tar, zip, compressed };

  ArchiveReader(Kind kind, std::unique_ptr<Stream> stream, Reopen reopen);

  std::size_t produce(std::span<std::byte> out) override;
  std::optional<std::uint64_t> unproduced() const override { return left_; }

  void check_input_used();
  std::int64_t supply(const void** block) noexcept;
  std::int64_t seek(std::int64_t offset, int whence) noexcept;
  [[noreturn]] void fail_archive() const;

  Kind kind_;
  std::unique_ptr<Stream> stream_;
  std::unique_ptr<Stream> last_blocks_owner_;  // From a seek until the next block.
  Reopen reopen_;
  std::int64_t size_ = 0;
  std::int64_t position_ = 0;
  std::size_t block_size_ = 0;
  std::exception_ptr failure_;  // Of the stream, which must not unwind through libarchive.
  std::optional<std::uint64_t> left_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

}  // namespace stoker
