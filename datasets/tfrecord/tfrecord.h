#pragma once

#include <string_view>

#include "datasets/format/format.h"

namespace stoker {

// In a field's metadata: it was one of a SequenceExample's feature lists.
inline constexpr std::string_view kFeatureListKey = "tfrecord.feature_list";

// Records of Example or SequenceExample.
Format tfrecord_format();

void write_tfrecord(const Dataset& dataset, Destination& destination);

}  // namespace stoker
