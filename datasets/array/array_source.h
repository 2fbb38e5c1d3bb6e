#pragma once

#include <memory>
#include <string>
#include <vector>

#include "datasets/array/layout.h"
#include "stoker/source.h"

namespace stoker {

struct Array {
  ArrayLayout layout;
  std::unique_ptr<Stream> items;  // Holds them and nothing more.
  std::string name{};             // Goes before the names of its members.
};

// The arrays side by side, with a row for each index of their first dimension, or else whole, as one row.
// That takes a fixed shape.
std::unique_ptr<Source> array_source(std::vector<Array> arrays, bool one_row);
std::unique_ptr<Source> array_source(Array array, bool one_row);

// A whole array as one row.
Columns read_whole(Array array);

}  // namespace stoker
