#pragma once

#include "datasets/format/format.h"

namespace stoker {

// A tar archive in which neighbours with one key, such as 7.jpg and 7.cls, make a row.
Format webdataset_format();

}  // namespace stoker
