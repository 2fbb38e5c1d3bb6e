#pragma once

#include "datasets/format/format.h"

namespace stoker {

// The binary versions of CIFAR-10 and CIFAR-100.
Format cifar10_format();
Format cifar100_format();

}  // namespace stoker
