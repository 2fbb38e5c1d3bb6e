#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "lib/tensor/shared_bytes.h"

namespace stoker::interop {

// The files that a model may name: those inside its folder, once symbolic links are followed.
class ModelFolder {
 public:
  explicit ModelFolder(const std::filesystem::path& folder);
  // If the model is itself a link, its files may also lead to the folder that it leads to, as they do in
  // Hugging Face's cache and in Bazel's sandbox.
  static ModelFolder of(const std::filesystem::path& model);

  // Maps a file, once. Throws if `location` leaves the folder.
  const SharedBytes& file(const std::string& location);

 private:
  std::vector<std::filesystem::path> roots_;  // The folder comes first.
  std::map<std::string, SharedBytes> files_;
};

}  // namespace stoker::interop
