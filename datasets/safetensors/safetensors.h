#pragma once

#include <string_view>

#include "datasets/format/format.h"

namespace stoker {

inline constexpr std::string_view kSafetensorsIndexExtension = ".safetensors.index.json";

// A model's weights as one row, from one file or from those that an index names.
Format safetensors_format();

void write_safetensors(const Dataset& dataset, Destination& destination);

}  // namespace stoker
