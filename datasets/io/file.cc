#include "datasets/io/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <optional>
#include <utility>

#include "datasets/format/blocks.h"
#include "lib/storage/file.h"
#include "lib/tensor/message.h"

namespace stoker {
namespace {

constexpr std::uint64_t kLeastMapped = std::uint64_t{1} << 20;

class FileStream final : public Stream {
 public:
  // Without O_NONBLOCK, opening a named pipe would wait for its writer.
  FileStream(std::filesystem::path path, std::uint64_t offset)
      : path_(std::move(path)), file_(std::in_place, path_, O_RDONLY | O_NONBLOCK) {
    struct stat status{};
    if (fstat(file_->descriptor(), &status) != 0) fail_system(path_, "read");
    if (!S_ISREG(status.st_mode)) fail(ErrorCode::invalid_argument, path_, ": this is not a regular file");
    size_ = status.st_size;
    position_ = std::min(offset, size_);
  }

  double progress() const override { return share_of(position_, size_); }

  SharedBytes map(std::uint64_t size, std::string_view what) override {
    if (size < kLeastMapped) return take(size, what);
    expect(size, what);
    const std::uint64_t held = remaining().value_or(0) - (size_ - position_);
    if (size <= held) return take(size, what);
    SharedBytes all = map_descriptor(file_->descriptor(), size_, path_);
    all.bytes = all.bytes.subspan(position_ - held, size);
    skip(held);
    position_ += size - held;
    return all;
  }

 private:
  std::size_t produce(std::span<std::byte> out) override {
    if (position_ == size_) return 0;
    const std::size_t wanted = std::min(out.size(), size_ - position_);
    const ssize_t count =
        TEMP_FAILURE_RETRY(pread(file_->descriptor(), out.data(), wanted, static_cast<off_t>(position_)));
    if (count < 0) fail_system(path_, "read");
    if (count == 0) fail(ErrorCode::io, path_, ": the file shrank while it was read");
    position_ += count;
    if (position_ == size_) file_.reset();  // Thousands of small files may stand side by side.
    return count;
  }
  std::optional<std::uint64_t> unproduced() const override { return size_ - position_; }

  std::filesystem::path path_;
  std::optional<File> file_;
  std::uint64_t size_ = 0;
  std::uint64_t position_ = 0;
};

}  // namespace

std::unique_ptr<Stream> open_file(const std::filesystem::path& path, std::uint64_t offset) {
  return std::make_unique<FileStream>(path, offset);
}

}  // namespace stoker
