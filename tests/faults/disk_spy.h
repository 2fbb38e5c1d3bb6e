#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace stoker::testing {

// Stands between the library and the system calls that change files, by way of the linker's --wrap.
// While one lives it counts and records those calls, and can make them fail. One at a time.
class DiskSpy {
 public:
  struct Fault {
    std::size_t call = 0;  // Counted from 0.
    int error = 0;         // An errno. 0 makes writes short, and leaves other calls alone.
    bool lasts = false;    // Whether later calls fail too.
  };
  // A folder's files, from name to bytes. Nothing if the folder is missing.
  using Image = std::optional<std::map<std::string, std::string>>;

  // What the folder holds now counts as synced.
  explicit DiskSpy(const std::filesystem::path& folder, std::optional<Fault> fault = {});
  DiskSpy(const DiskSpy&) = delete;
  DiskSpy& operator=(const DiskSpy&) = delete;
  ~DiskSpy();

  std::size_t calls() const;

  // What the disk may hold if the power fails once `calls` calls have returned. Of what has not been synced,
  // any of the changes to the folder may be lost, and the files may have all, half or none of their new bytes.
  std::vector<Image> power_cut_images(std::size_t calls) const;
};

}  // namespace stoker::testing
