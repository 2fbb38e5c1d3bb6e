#include "tests/faults/disk_spy.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <mutex>
#include <set>
#include <sstream>

#include "tests/storage/files.h"

namespace stoker::testing {
namespace {

// A file's identity is its place in `synced` and `written`.
struct Disk {
  // A change to the folder, which happens whole or not at all. Either name may be empty.
  struct Change {
    std::string from;
    std::string to;
    std::size_t file;
  };

  static void apply(const Change& change, std::map<std::string, std::size_t>& names) {
    names.erase(change.from);
    if (!change.to.empty()) names[change.to] = change.file;
  }
  void change(const std::string& from, const std::string& to, std::size_t file) {
    apply(unsynced.emplace_back(Change{from, to, file}), names);
  }
  void create(const std::string& name, const std::string& bytes) {
    change("", name, written.size());
    written.push_back(bytes);
    synced.push_back(bytes);
  }
  void sync_folder() {
    synced_names = names;
    unsynced.clear();
  }

  bool folder_is_synced = false;  // In its parent.
  std::map<std::string, std::size_t> names;
  std::map<std::string, std::size_t> synced_names;
  std::vector<Change> unsynced;
  std::vector<std::string> written;
  std::vector<std::string> synced;
};

struct Recording {
  fs::path folder;
  std::optional<DiskSpy::Fault> fault;
  std::vector<Disk> history;  // Before the first call, and after each.
};

std::mutex mutex;
std::optional<Recording> recording;

fs::path path_of(int descriptor) { return fs::read_symlink("/proc/self/fd/" + std::to_string(descriptor)); }

// `call` is told whether to fall short. If it succeeds, `record` notes what it did.
template <typename Call, typename Record>
auto intercept(const Call& call, const Record& record) -> decltype(call(false)) {
  std::unique_lock lock(mutex);
  if (!recording) {
    lock.unlock();
    return call(false);
  }
  const std::size_t number = recording->history.size() - 1;
  Disk& disk = recording->history.emplace_back(Disk(recording->history.back()));
  const std::optional<DiskSpy::Fault>& fault = recording->fault;
  const bool faulty = fault && (number == fault->call || (fault->lasts && number > fault->call));
  if (faulty && fault->error != 0) {
    errno = fault->error;
    return -1;
  }
  const auto result = call(faulty);
  if (result >= 0) record(disk);
  return result;
}

void record_bytes(Disk& disk, int descriptor) {
  const fs::path path = path_of(descriptor);
  disk.written[disk.names.at(path.filename())] = (std::ostringstream() << std::ifstream(path).rdbuf()).str();
}

}  // namespace

DiskSpy::DiskSpy(const fs::path& folder, std::optional<Fault> fault) {
  Disk disk;
  disk.folder_is_synced = fs::exists(folder);
  for (const auto& [name, bytes] : disk.folder_is_synced ? files_in(folder) : Files()) disk.create(name, bytes);
  disk.sync_folder();
  const std::scoped_lock lock(mutex);
  recording = Recording{fs::weakly_canonical(folder), fault, {disk}};
}

DiskSpy::~DiskSpy() {
  const std::scoped_lock lock(mutex);
  recording.reset();
}

std::size_t DiskSpy::calls() const { return recording->history.size() - 1; }

std::vector<DiskSpy::Image> DiskSpy::power_cut_images(std::size_t calls) const {
  const Disk& disk = recording->history.at(calls);
  std::set<Image> images;
  if (!disk.folder_is_synced) images.emplace();
  for (std::size_t kept = 0; kept < std::size_t{1} << disk.unsynced.size(); ++kept) {
    auto names = disk.synced_names;
    for (std::size_t i = 0; i < disk.unsynced.size(); ++i) {
      if ((kept >> i & 1) != 0) Disk::apply(disk.unsynced[i], names);
    }
    for (const std::size_t halves : {0, 1, 2}) {
      Files files;
      for (const auto& [name, file] : names) {
        const std::string& written = disk.written[file];
        const bool as_synced = halves == 0 || written == disk.synced[file];
        files[name] = as_synced ? disk.synced[file] : written.substr(0, written.size() * halves / 2);
      }
      images.emplace(std::move(files));
    }
  }
  return {images.begin(), images.end()};
}

// NOLINTBEGIN(readability-identifier-naming): the linker sets these names.
extern "C" {

int __real_open(const char* path, int flags, ...);
ssize_t __real_pwrite(int descriptor, const void* bytes, size_t size, off_t offset);
int __real_ftruncate(int descriptor, off_t size);
int __real_rename(const char* from, const char* to);
int __real_unlink(const char* path);
int __real_mkdir(const char* path, mode_t mode);

int __wrap_open(const char* path, int flags, mode_t mode) {
  if ((flags & O_CREAT) == 0) return __real_open(path, flags);
  return intercept([&](bool) { return __real_open(path, flags, mode); },
                   [&](Disk& disk) {
                     if (const auto name = fs::path(path).filename(); !disk.names.contains(name)) disk.create(name, "");
                   });
}

ssize_t __wrap_pwrite(int descriptor, const void* bytes, size_t size, off_t offset) {
  return intercept(
      [&](bool is_short) { return __real_pwrite(descriptor, bytes, is_short ? (size + 1) / 2 : size, offset); },
      [&](Disk& disk) { record_bytes(disk, descriptor); });
}

int __wrap_ftruncate(int descriptor, off_t size) {
  return intercept([&](bool) { return __real_ftruncate(descriptor, size); },
                   [&](Disk& disk) { record_bytes(disk, descriptor); });
}

// Nothing in these tests needs the real disk to sync, which would take most of their time.
int __wrap_fsync(int descriptor) {
  return intercept([](bool) { return 0; },
                   [&](Disk& disk) {
                     const fs::path path = path_of(descriptor);
                     if (path == recording->folder) {
                       disk.sync_folder();
                     } else if (path == recording->folder.parent_path()) {
                       disk.folder_is_synced = true;
                     } else if (path.parent_path() == recording->folder) {
                       const std::size_t file = disk.names.at(path.filename());
                       disk.synced[file] = disk.written[file];
                     }
                   });
}

int __wrap_rename(const char* from, const char* to) {
  return intercept([&](bool) { return __real_rename(from, to); },
                   [&](Disk& disk) {
                     const std::string name = fs::path(from).filename();
                     disk.change(name, fs::path(to).filename(), disk.names.at(name));
                   });
}

int __wrap_unlink(const char* path) {
  return intercept([&](bool) { return __real_unlink(path); },
                   [&](Disk& disk) { disk.change(fs::path(path).filename(), "", 0); });
}

int __wrap_mkdir(const char* path, mode_t mode) {
  return intercept([&](bool) { return __real_mkdir(path, mode); }, [](Disk&) {});
}
}
// NOLINTEND(readability-identifier-naming)

}  // namespace stoker::testing
