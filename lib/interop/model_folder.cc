#include "lib/interop/model_folder.h"

#include <algorithm>
#include <cerrno>

#include "lib/storage/mapping.h"
#include "lib/tensor/message.h"

namespace stoker::interop {
namespace {

namespace fs = std::filesystem;

fs::path resolved(const fs::path& path) {
  std::error_code error;
  fs::path real = fs::canonical(path.empty() ? "." : path, error);
  errno = error.value();
  if (error) fail_system(path, "open");
  return real;
}

bool leaves(const fs::path& relative) {
  return relative.empty() || relative.is_absolute() || *relative.begin() == "..";
}

}  // namespace

ModelFolder::ModelFolder(const fs::path& folder) : roots_{resolved(folder)} {}

ModelFolder ModelFolder::of(const fs::path& model) {
  ModelFolder folder(model.parent_path());
  folder.roots_.push_back(resolved(model).parent_path());
  return folder;
}

const SharedBytes& ModelFolder::file(const std::string& location) {
  if (const auto known = files_.find(location); known != files_.end()) return known->second;
  const fs::path relative = fs::path(location).lexically_normal();
  if (leaves(relative) || location.contains('\0')) {
    fail(ErrorCode::corrupt, "the path ", in_quotes(location), " leaves the model's folder");
  }
  const fs::path real = resolved(roots_.front() / relative);
  if (std::all_of(roots_.begin(), roots_.end(),
                  [&](const fs::path& root) { return leaves(real.lexically_relative(root)); })) {
    fail(ErrorCode::corrupt, "the path ", in_quotes(location),
         " leaves the model's folder through a symbolic link. If you trust it, copy the file there.");
  }
  return files_.emplace(location, map_file(real)).first->second;
}

}  // namespace stoker::interop
