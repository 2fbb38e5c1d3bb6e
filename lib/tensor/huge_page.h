#pragma once

#include <cstddef>

namespace stoker {

inline constexpr std::size_t kHugePageSize = 2 << 20;

}  // namespace stoker
