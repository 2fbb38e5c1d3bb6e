#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

// The one seam to the file system for writes, and for the few reads that are not mapped.
// Each call does all that it is asked, or throws an error that names the path.
namespace stoker {

class File {
 public:
  // `flags` and `permissions` are those of open(2).
  File(std::filesystem::path path, int flags, unsigned permissions = 0666);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  const std::filesystem::path& path() const { return path_; }
  int descriptor() const { return descriptor_; }
  std::uint64_t size() const;
  // Shorter than `size` only at the end of the file.
  std::string read(std::uint64_t offset, std::size_t size) const;

  // Safe to call from several threads.
  void write(std::uint64_t offset, std::span<const std::byte> bytes) const;
  // Starts writing a range to the disk, so that `sync` has less to wait for.
  void start_sync(std::uint64_t offset, std::uint64_t size) const;
  void sync() const;
  void truncate() const;
  void drop_from_cache() const;

  // False once it, or a folder above it, has been moved or removed.
  bool is_at_its_path() const;
  // False if another open file, in any process, holds the lock, or the path now leads elsewhere.
  bool try_lock() const;
  // Closing is not enough where a forked child shares the descriptor.
  void unlock() const;

 private:
  friend void sync_folder(const std::filesystem::path& path);
  void sync_entries() const;

  std::filesystem::path path_;
  int descriptor_;
};

// False if it was there already.
bool make_folder(const std::filesystem::path& path);
void sync_folder(const std::filesystem::path& path);
void rename_file(const std::filesystem::path& from, const std::filesystem::path& to);
// Does nothing if it is missing.
void remove_file(const std::filesystem::path& path);
// For a file that replaces or joins this one, if there is one: its own, but its owner may read and write.
unsigned permissions_after(const std::filesystem::path& path);

// So that a later change of the working folder does not matter. Throws if the path is empty.
std::filesystem::path absolute_folder(const std::filesystem::path& path);
// not_found if it is missing. Follows symbolic links.
std::filesystem::file_type type_of(const std::filesystem::path& path);

}  // namespace stoker
