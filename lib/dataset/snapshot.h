#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "stoker/dataset.h"

namespace stoker {

// An open dataset, and the bytes with which another process can open it as it was.
struct Snapshot {
  Dataset data;
  std::string manifest;
};

// If the folder has only gained shards since it had the `earlier` manifest, the result is that manifest's dataset.
Snapshot open_snapshot(const std::filesystem::path& path, const OpenOptions& options, std::string_view earlier);

}  // namespace stoker
