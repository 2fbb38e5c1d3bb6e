#pragma once

#include <memory>
#include <string>

#include "datasets/array/array_source.h"
#include "datasets/format/format.h"

namespace stoker {

Format npy_format();
Format npz_format();

Array open_npy(std::unique_ptr<Stream> stream, std::string name = {});

void write_npy(const Dataset& dataset, Destination& destination);
void write_npz(const Dataset& dataset, Destination& destination);

}  // namespace stoker
