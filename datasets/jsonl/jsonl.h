#pragma once

#include "datasets/format/format.h"

namespace stoker {

// JSON Lines: an object on each line.
Format jsonl_format();

void write_jsonl(const Dataset& dataset, Destination& destination);

}  // namespace stoker
