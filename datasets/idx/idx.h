#pragma once

#include <memory>

#include "datasets/format/format.h"
#include "datasets/io/stream.h"

namespace stoker {

// The format of MNIST.
Format idx_format();

std::unique_ptr<Source> read_idx(std::unique_ptr<Stream> stream, const SourceOptions& options);

}  // namespace stoker
