#include "lib/storage/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <utility>

#include "lib/tensor/message.h"

namespace stoker {
namespace {

template <typename Call>
auto checked(const std::filesystem::path& path, std::string_view action, const Call& call) {
  for (;;) {
    const auto result = call();
    if (result >= 0) return result;
    if (errno != EINTR) fail_system(path, action);
  }
}

}  // namespace

File::File(std::filesystem::path path, int flags, unsigned permissions)
    : path_(std::move(path)),
      descriptor_(checked(path_, "open", [&] { return open(path_.c_str(), flags | O_CLOEXEC, permissions); })) {}

File::~File() { close(descriptor_); }

std::uint64_t File::size() const {
  struct stat status{};
  checked(path_, "find its size", [&] { return fstat(descriptor_, &status); });
  return status.st_size;
}

std::string File::read(std::uint64_t offset, std::size_t size) const {
  std::string bytes(size, '\0');
  std::size_t done = 0;
  while (done < size) {
    const auto at = static_cast<off_t>(offset + done);
    const ssize_t count = checked(path_, "read", [&] { return pread(descriptor_, &bytes[done], size - done, at); });
    if (count == 0) break;
    done += count;
  }
  bytes.resize(done);
  return bytes;
}

void File::write(std::uint64_t offset, std::span<const std::byte> bytes) const {
  for (std::size_t done = 0; done < bytes.size();) {
    const auto at = static_cast<off_t>(offset + done);
    done += checked(path_, "write", [&] { return pwrite(descriptor_, &bytes[done], bytes.size() - done, at); });
  }
}

void File::start_sync(std::uint64_t offset, std::uint64_t size) const {
  // A failure here shows again in sync().
  sync_file_range(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(size), SYNC_FILE_RANGE_WRITE);
}

void File::sync() const {
  checked(path_, "sync", [&] { return fsync(descriptor_); });
}

void File::sync_entries() const {
  // Some network and FUSE file systems have no such call for a folder.
  checked(path_, "sync", [&] { return fsync(descriptor_) == 0 || errno == EINVAL ? 0 : -1; });
}

void File::truncate() const {
  checked(path_, "truncate", [&] { return ftruncate(descriptor_, 0); });
}

void File::drop_from_cache() const {
  fdatasync(descriptor_);  // Dirty pages would stay. A read-only mount has none, and may refuse.
  errno = posix_fadvise(descriptor_, 0, 0, POSIX_FADV_DONTNEED);
  if (errno != 0) fail_system(path_, "drop it from the cache");
}

bool File::try_lock() const {
  if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) fail_system(path_, "lock");
    return false;
  }
  return is_at_its_path();
}

bool File::is_at_its_path() const {
  struct stat held{};
  struct stat named{};
  return fstat(descriptor_, &held) == 0 && stat(path_.c_str(), &named) == 0 && held.st_ino == named.st_ino;
}

void File::unlock() const { flock(descriptor_, LOCK_UN); }

bool make_folder(const std::filesystem::path& path) {
  return checked(path, "create the folder", [&] {
           if (mkdir(path.c_str(), 0777) == 0) return 1;
           return errno == EEXIST ? 0 : -1;
         }) == 1;
}

void sync_folder(const std::filesystem::path& path) { File(path, O_RDONLY | O_DIRECTORY).sync_entries(); }

void rename_file(const std::filesystem::path& from, const std::filesystem::path& to) {
  checked(from, "rename", [&] { return std::rename(from.c_str(), to.c_str()); });
}

void remove_file(const std::filesystem::path& path) {
  checked(path, "remove", [&] { return unlink(path.c_str()) == 0 || errno == ENOENT ? 0 : -1; });
}

unsigned permissions_after(const std::filesystem::path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? (status.st_mode & 0666) | 0600 : 0666;
}

std::filesystem::path absolute_folder(const std::filesystem::path& path) {
  if (path.empty() || path.native().contains('\0')) {
    fail(ErrorCode::invalid_argument, in_quotes(path.native()), " is not a path");
  }
  std::error_code error;
  const std::filesystem::path absolute = std::filesystem::absolute(path, error);
  if (error) fail(ErrorCode::io, path, ": cannot find the current folder: ", error.message());
  return absolute.has_filename() ? absolute : absolute.parent_path();
}

std::filesystem::file_type type_of(const std::filesystem::path& path) {
  std::error_code error;
  const std::filesystem::file_type type = std::filesystem::status(path, error).type();
  if (type == std::filesystem::file_type::none) fail(ErrorCode::io, path, ": cannot open: ", error.message());
  return type;
}

}  // namespace stoker
