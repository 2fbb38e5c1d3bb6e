#pragma once

#include "datasets/format/format.h"

namespace stoker {

// The format of MNIST.
Format idx_format();

}  // namespace stoker
