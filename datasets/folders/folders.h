#pragma once

#include "datasets/format/format.h"

namespace stoker {

// A folder with a folder of files for each class.
Format folders_format();

}  // namespace stoker
