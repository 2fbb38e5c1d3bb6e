#pragma once

#include "datasets/format/format.h"

namespace stoker {

// Mosaic Streaming's shards: one by one, or as the index.json of their folder lists them.
Format mds_format();

}  // namespace stoker
