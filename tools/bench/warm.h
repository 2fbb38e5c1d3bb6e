#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "lib/storage/mapping.h"

namespace stoker {

// How the page cache holds a dataset. Mapping small pages costs a first epoch more than checking them does.
enum class Pages : std::uint8_t {
  huge,   // As packing leaves them, where the kernel and the file system have large folios.
  small,  // As reads at random leave them.
};

// Reads a dataset's shards afresh into the page cache, and locks them there if the limit on locked memory allows.
// Some virtual machines take back pages that have been idle for seconds, which would make a warm run cold.
class Warm {
 public:
  explicit Warm(const std::filesystem::path& dataset, Pages pages = Pages::huge);

 private:
  std::vector<Mapping> shards_;
};

}  // namespace stoker
