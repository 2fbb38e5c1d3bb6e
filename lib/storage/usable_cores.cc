#include <sched.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <limits>
#include <string>
#include <thread>

#include "lib/storage/threads.h"
#include "lib/tensor/message.h"

namespace stoker {
namespace {

constexpr double kUnlimited = std::numeric_limits<int>::max();

// The cores' worth of time that one cgroup allows: version 2 has one file, and version 1 two.
double quota_of(const std::filesystem::path& group) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? quota / period : kUnlimited;
}

// The tightest quota on this process's cgroup or any above it. Lines read "ID:CONTROLLERS:PATH".
double cgroup_quota() {
  double cores = kUnlimited;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string id, controllers, path;
       std::getline(groups, id, ':') && std::getline(groups, controllers, ':') && std::getline(groups, path);) {
    if (!controllers.empty() && message(',', controllers, ',').find(",cpu,") == std::string::npos) continue;
    std::filesystem::path group = "/sys/fs/cgroup/" + controllers;
    for (const std::filesystem::path& part : std::filesystem::path(path)) {
      group /= part.relative_path();
      cores = std::min(cores, quota_of(group));
    }
  }
  return cores;
}

}  // namespace

int usable_cores() {
  static const int kQuota = static_cast<int>(std::ceil(cgroup_quota()));
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : static_cast<int>(std::thread::hardware_concurrency());
  return std::clamp(cores, 1, kQuota);
}

}  // namespace stoker
