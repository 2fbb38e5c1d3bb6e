#pragma once

#include <cstdint>
#include <vector>

#include "lib/storage/shard.h"
#include "lib/storage/threads.h"
#include "stoker/maintenance.h"

namespace stoker {

// Checks every page and every index record of a shard, whose rows start at `first_row`.
// With `decode`, also that every compressed value decodes.
std::vector<Damage> find_damage(const Shard& shard, std::int64_t first_row, bool decode, const Helpers& helpers);

// Throws the first damage, without decoding.
void expect_whole(const Shard& shard, std::int64_t first_row, const Helpers& helpers);

}  // namespace stoker
