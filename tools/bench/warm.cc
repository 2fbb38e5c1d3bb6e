#include "tools/bench/warm.h"

#include <sys/mman.h>

#include "lib/storage/shard_header.h"
#include "stoker/maintenance.h"

namespace stoker {

Warm::Warm(const std::filesystem::path& dataset, Pages pages) {
  evict(dataset);
  for (const std::filesystem::path& shard : inspect(dataset).shards) {
    const auto bytes = shards_.emplace_back(shard).bytes();
    if (pages == Pages::huge) {
      advise(bytes, MADV_HUGEPAGE);
    } else {
      will_need(bytes);
    }
    for (std::size_t at = 0; at < bytes.size(); at += kPageSize) *static_cast<const volatile std::byte*>(&bytes[at]);
    mlock(bytes.data(), bytes.size());
  }
}

}  // namespace stoker
