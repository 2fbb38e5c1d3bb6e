#pragma once

#include "datasets/format/format.h"

namespace stoker {

// A Stoker dataset as a source: to reshard it, compress it, choose fields, or save its undamaged rows.
Format stoker_format();

}  // namespace stoker
