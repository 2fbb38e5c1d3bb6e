#pragma once

#include <filesystem>
#include <vector>

#include "stoker/tensor_map.h"

// A dataset of a few kilobytes that has every kind of field and every codec.
namespace stoker::testing {

const std::vector<TensorMap>& specimen_rows();

// Three shards: 40 rows, compressed; 3 rows, compressed, one of them in several frames; and 3 rows, plain.
// With another `twist`, one value in each shard differs.
void write_specimen(const std::filesystem::path& path, int twist = 0);

}  // namespace stoker::testing
