#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace stoker::fuzz {

// Something that reads untrusted bytes. `run` may throw stoker::Error; anything else is a finding.
struct Target {
  std::function<void(const std::string&)> run;
  std::vector<std::string> seeds;
};

// From a name to what sets its target up, in an empty folder of its own.
using Targets = std::map<std::string, std::function<Target(const std::filesystem::path&)>>;

// The shard, the manifest, the saved state and TensorProto.
Targets core_targets();
// The parsers of outside formats, in groups. `samples` is the folder that samples.py wrote.
Targets parser_targets(const std::filesystem::path& samples);

std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace stoker::fuzz
