#pragma once

#include <cstdint>
#include <optional>

#include "stoker/byte_buffer.h"
#include "stoker/column.h"

namespace stoker {

struct CodecChoice {
  std::uint32_t planes = 1;
  ByteBuffer dictionary{};
};

// How best to compress a column, going by a sample that depends on its values alone.
// Nothing if that would save under 10%.
std::optional<CodecChoice> choose_codec(const Column& column, int level);

}  // namespace stoker
