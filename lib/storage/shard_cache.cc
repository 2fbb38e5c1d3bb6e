#include "lib/storage/shard_cache.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>
#include <utility>

namespace stoker {
namespace {

using Key = std::pair<const ShardCache*, std::size_t>;

struct Usage {
  bool has_room(const MappingBudget& budget, std::int64_t share) const {
    return count < budget.count / share && bytes < budget.bytes / share;
  }
  void add(const Shard& shard, int sign) {
    count += sign;
    bytes += sign * std::ssize(shard.bytes());
  }

  std::int64_t count = 0;
  std::int64_t bytes = 0;
};

struct Mappings {
  std::shared_ptr<const Shard> forget(const Key& key) {
    std::shared_ptr<const Shard> shard = std::move(recent.extract(key).mapped());
    recent_usage.add(*shard, -1);
    return shard;
  }

  std::mutex mutex;
  Usage resident_usage;
  Usage recent_usage;
  std::map<Key, std::shared_ptr<const Shard>> recent;
  std::deque<Key> oldest_first;
};

constexpr std::int64_t kRecentShare = 8;

// Some clusters limit it, as `ulimit -v` does.
std::int64_t half_of_address_space() {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &limit);
  return static_cast<std::int64_t>(limit.rlim_cur / 2);
}

// Never destroyed, since a dataset in a static variable may outlive it.
Mappings& mappings() {
  static Mappings* const kMappings = [] {
    const auto unlock = [] { mappings().mutex.unlock(); };
    pthread_atfork([] { mappings().mutex.lock(); }, unlock, unlock);
    return new Mappings;
  }();
  return *kMappings;
}

}  // namespace

MappingBudget& resident_budget() {
  // Linux allows 65,530 mappings. Page tables take 1/512 of what is mapped, so this keeps them to 2% of memory.
  static MappingBudget budget{20'000,
                              std::min(10 * sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), half_of_address_space())};
  return budget;
}

ShardCache::~ShardCache() {
  std::vector<std::shared_ptr<const Shard>> unmapped_after_the_lock;
  Mappings& all = mappings();
  const std::scoped_lock lock(all.mutex);
  for (const Shard* shard : resident_) {
    if (shard == nullptr) continue;
    all.resident_usage.add(*shard, -1);
    unmapped_after_the_lock.emplace_back(shard);
  }
  std::erase_if(all.oldest_first, [&](const Key& key) {
    if (key.first == this) unmapped_after_the_lock.push_back(all.forget(key));
    return key.first == this;
  });
}

const Shard& ShardCache::map(std::size_t ordinal, Pins& pins) const {
  const Key key{this, ordinal};
  Mappings& all = mappings();
  const auto find = [&]() -> const Shard* {
    std::shared_ptr<const Shard> alive = passing_.empty() ? nullptr : passing_[ordinal].lock();
    const Shard* shard = alive ? alive.get() : resident_[ordinal].load();
    if (alive && (pins.empty() || pins.back() != alive)) pins.push_back(std::move(alive));
    return shard;
  };
  if (const std::scoped_lock lock(all.mutex); const Shard* shard = find()) return *shard;

  std::unique_ptr<Shard> opened = open_(ordinal);
  std::vector<std::shared_ptr<const Shard>> unmapped_after_the_lock;
  const std::scoped_lock lock(all.mutex);
  if (const Shard* shard = find()) return *shard;  // Another thread was quicker.
  if (all.resident_usage.has_room(resident_budget(), 1)) {
    all.resident_usage.add(*opened, 1);
    resident_[ordinal] = opened.release();
    return *resident_[ordinal];
  }
  while (!all.oldest_first.empty() && !all.recent_usage.has_room(resident_budget(), kRecentShare)) {
    unmapped_after_the_lock.push_back(all.forget(all.oldest_first.front()));
    all.oldest_first.pop_front();
  }
  all.recent_usage.add(*opened, 1);
  passing_.resize(resident_.size());
  passing_[ordinal] = all.recent.emplace(key, std::move(opened)).first->second;
  all.oldest_first.push_back(key);
  return *find();
}

}  // namespace stoker
