#pragma once

#include "stoker/dataset.h"
#include "stoker/writer.h"

// From Arrow's <arrow/c/abi.h>, or any copy of it.
struct ArrowArrayStream;

// Rows to and from Arrow's C stream interface, a block at a time and with no Arrow library.
// With Bazel, depend on @stoker//datasets/arrow.
namespace stoker {

// Adds the stream's rows and metadata. It takes over the stream, even if it throws.
// A column whose type has no dtype is an error that names it, before any row is read.
//
// A null is a value that the row lacks. Structs flatten to dotted names, and dictionaries are decoded.
// A list is a free dimension. Lists inside it are joined end to end, and "NAME.lengths" holds their lengths
// (then "NAME.lengths2", and so on). A null inside a list is zero, and its row has a mask, "NAME.valid".
void append_arrow(Writer& writer, ArrowArrayStream* stream);

// Fills `stream`, which keeps the dataset alive until it is released. Fields that came from Arrow are nested again.
// A field whose dtype Arrow lacks is an error that names it.
void to_arrow(const Dataset& dataset, ArrowArrayStream* stream);

}  // namespace stoker
