#pragma once

#include <functional>
#include <string>

#include "stoker/batch.h"

namespace stoker {

// A function that the loader applies to each batch after collation. It runs on several threads at
// once, on different batches. To keep batches reproducible, draw randomness from Batch::seed alone.
// What it throws comes out of the loader's iterator, unchanged, at that batch's step.
struct Stage {
  std::string name;  // For the profile.
  std::function<void(Batch&)> apply;
  // A field that this stage stacks itself, from Batch::examples. If no earlier stage could have used
  // the field, the loader leaves it as views, and so saves a copy.
  std::string stacks{};
};

}  // namespace stoker
