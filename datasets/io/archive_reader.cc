#include "datasets/io/archive_reader.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <new>
#include <utility>

#include "datasets/io/thread_locale.h"
#include "lib/tensor/message.h"

namespace stoker {
namespace {

constexpr std::size_t kFirstBlock = std::size_t{4} << 10;
constexpr std::size_t kLargestBlock = std::size_t{256} << 10;
constexpr std::int64_t kTarBlock = 512;

}  // namespace

ArchiveReader::ArchiveReader(Kind kind, std::unique_ptr<Stream> stream, Reopen reopen)
    : kind_(kind), stream_(std::move(stream)), reopen_(std::move(reopen)), archive_(archive_read_new(), archive_free) {
  archive* handle = archive_.get();
  if (handle == nullptr) throw std::bad_alloc();
  if (kind == Kind::tar) {
    archive_read_support_format_tar(handle);
    archive_read_set_options(handle, "read_concatenated_archives,!mac-ext");
  } else if (kind == Kind::zip) {
    size_ = static_cast<std::int64_t>(stream_->remaining().value_or(0));
    archive_read_support_format_zip_seekable(handle);
    archive_read_set_seek_callback(handle, [](archive*, void* self, la_int64_t offset, int whence) {
      return static_cast<ArchiveReader*>(self)->seek(offset, whence);
    });
  } else {
    archive_read_support_format_raw(handle);
    archive_read_support_format_empty(handle);
    archive_read_support_filter_zstd(handle);
    archive_read_support_filter_xz(handle);
    archive_read_support_filter_bzip2(handle);
    archive_read_support_filter_lz4(handle);
  }
  const auto read = [](archive*, void* self, const void** block) -> la_ssize_t {
    return static_cast<ArchiveReader*>(self)->supply(block);
  };
  if (archive_read_open(handle, this, nullptr, read, nullptr) != ARCHIVE_OK) fail_archive();
}

std::unique_ptr<ArchiveReader> ArchiveReader::tar(std::unique_ptr<Stream> stream) {
  return std::unique_ptr<ArchiveReader>(new ArchiveReader(Kind::tar, std::move(stream), {}));
}

std::unique_ptr<ArchiveReader> ArchiveReader::zip(Reopen reopen) {
  std::unique_ptr<Stream> stream = reopen(0);
  return std::unique_ptr<ArchiveReader>(new ArchiveReader(Kind::zip, std::move(stream), std::move(reopen)));
}

std::unique_ptr<Stream> ArchiveReader::decompress(std::unique_ptr<Stream> stream) {
  std::unique_ptr<ArchiveReader> reader(new ArchiveReader(Kind::compressed, std::move(stream), {}));
  if (reader->next()) return reader;
  reader->check_input_used();
  return open_memory({});
}

std::optional<ArchiveReader::Member> ArchiveReader::next() {
  // In the C locale a tar name that is not ASCII stays as it is, with a warning; in UTF-8 it would be normalized.
  const ThreadLocale locale(kind_ == Kind::zip);
  archive* handle = archive_.get();
  for (;;) {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(handle, &entry);
    if (status == ARCHIVE_EOF) break;
    if (status != ARCHIVE_OK && (status != ARCHIVE_WARN || kind_ != Kind::tar)) fail_archive();
    if (archive_entry_filetype(entry) == AE_IFDIR) continue;
    const char* name = archive_entry_pathname(entry);
    if (name == nullptr) fail(ErrorCode::corrupt, "a member of the archive has no name");
    left_ = archive_entry_size_is_set(entry) != 0 ? std::optional(archive_entry_size(entry)) : std::nullopt;
    return Member{name, archive_entry_filetype(entry) != AE_IFREG || archive_entry_hardlink(entry) != nullptr};
  }
  if (kind_ == Kind::tar && archive_filter_bytes(handle, 0) - archive_read_header_position(handle) < kTarBlock) {
    fail(ErrorCode::corrupt, "the file is cut short: the archive lacks its end mark");
  }
  return std::nullopt;
}

void ArchiveReader::finish_member() {
  if (!at_end()) fail(ErrorCode::corrupt, "more bytes follow the end of the member");
}

std::size_t ArchiveReader::produce(std::span<std::byte> out) {
  const la_ssize_t count = archive_read_data(archive_.get(), out.data(), out.size());
  if (count < 0) fail_archive();
  if (count == 0 && kind_ == Kind::compressed) check_input_used();
  if (left_) *left_ -= std::min<std::uint64_t>(*left_, count);
  return count;
}

// libarchive's bzip2 and lz4 filters take whatever does not start another stream for the end.
void ArchiveReader::check_input_used() {
  if (failure_) std::rethrow_exception(failure_);
  const std::int64_t used = archive_filter_bytes(archive_.get(), -1);
  if (used == position_ && stream_->at_end()) return;
  fail(ErrorCode::corrupt, "the compressed data is cut short or damaged: it cannot be read past byte ", used);
}

std::int64_t ArchiveReader::supply(const void** block) noexcept {
  try {
    last_blocks_owner_.reset();
    block_size_ = std::clamp(2 * block_size_, kFirstBlock, kLargestBlock);
    const std::string_view bytes = stream_->peek(block_size_);
    stream_->skip(bytes.size());
    position_ += std::ssize(bytes);
    *block = bytes.data();
    return std::ssize(bytes);
  } catch (...) {
    failure_ = std::current_exception();
    return ARCHIVE_FATAL;
  }
}

std::int64_t ArchiveReader::seek(std::int64_t offset, int whence) noexcept {
  try {
    std::int64_t origin = whence == SEEK_END ? size_ : 0;
    if (whence == SEEK_CUR) origin = position_;
    position_ = origin + std::clamp(offset, -origin, size_ - origin);
    // A seek that libarchive gives up halfway leaves it reading the last block.
    std::unique_ptr<Stream> left = std::exchange(stream_, reopen_(position_));
    if (block_size_ > 0) last_blocks_owner_ = std::move(left);
    block_size_ = 0;
    return position_;
  } catch (...) {
    failure_ = std::current_exception();
    return ARCHIVE_FATAL;
  }
}

void ArchiveReader::fail_archive() const {
  if (failure_) std::rethrow_exception(failure_);
  constexpr std::array kNames = {"tar archive", "zip archive", "compressed data"};
  const char* cause = archive_error_string(archive_.get());
  fail(ErrorCode::corrupt, "the ", kNames[static_cast<int>(kind_)], " is cut short or damaged",
       cause == nullptr ? "" : ": " + printable(cause));
}

}  // namespace stoker
