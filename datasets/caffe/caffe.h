#pragma once

#include "datasets/format/format.h"

namespace stoker {

// An LMDB database of Caffe's Datum.
Format lmdb_format();
// One BlobProto in a file, such as the mean of some images.
Format binaryproto_format();

}  // namespace stoker
