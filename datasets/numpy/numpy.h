#pragma once

#include <memory>
#include <string>

#include "datasets/array/array_source.h"
#include "datasets/format/format.h"
#include "datasets/io/archive_reader.h"

namespace stoker {

Format npy_format();
Format npz_format();

Array open_npy(std::unique_ptr<Stream> stream, std::string name = {});
std::unique_ptr<Source> read_npz(const Reopen& reopen, const SourceOptions& options);

void write_npy(const Dataset& dataset, Destination& destination);
void write_npz(const Dataset& dataset, Destination& destination);

}  // namespace stoker
