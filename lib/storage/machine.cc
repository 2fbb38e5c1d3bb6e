#include "lib/storage/machine.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <limits>
#include <string>
#include <string_view>
#include <thread>

#include "lib/tensor/message.h"

namespace stoker {
namespace {

constexpr double kUnlimited = std::numeric_limits<double>::infinity();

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

double memory_limit_of(const std::filesystem::path& group) {
  double least = kUnlimited;
  for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
    if (double bytes = 0; std::ifstream(group / name) >> bytes) least = std::min(least, bytes);
  }
  return least;
}

// The tightest limit on this process's cgroup or any above it. Lines read "ID:CONTROLLERS:PATH".
double tightest(std::string_view controller, double (*limit_of)(const std::filesystem::path&)) {
  double least = kUnlimited;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string id, controllers, path;
       std::getline(groups, id, ':') && std::getline(groups, controllers, ':') && std::getline(groups, path);) {
    if (!controllers.empty() && !message(',', controllers, ',').contains(message(',', controller, ','))) continue;
    std::filesystem::path group = "/sys/fs/cgroup/" + controllers;
    for (const std::filesystem::path& part : std::filesystem::path(path)) {
      group /= part.relative_path();
      least = std::min(least, limit_of(group));
    }
  }
  return least;
}

}  // namespace

int usable_cores() {
  static const double kQuota = std::ceil(tightest("cpu", quota_of));
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : static_cast<int>(std::thread::hardware_concurrency());
  return static_cast<int>(std::clamp<double>(cores, 1, kQuota));
}

double& usable_memory() {
  static double bytes = std::min(static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)),
                                 tightest("memory", memory_limit_of));
  return bytes;
}

}  // namespace stoker
