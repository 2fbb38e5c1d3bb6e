#pragma once

#include <span>

#include "datasets/format/format.h"

namespace stoker {

// Every format, in the order in which they are asked to recognize a file.
std::span<const Format> all_formats();

}  // namespace stoker
