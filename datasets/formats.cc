#include "datasets/formats.h"

#include <vector>

namespace stoker {

std::span<const Format> all_formats() {
  // To add a format, add its row here, and its folder to FORMATS in BUILD.
  static const std::vector<Format> formats = {};
  return formats;
}

}  // namespace stoker
