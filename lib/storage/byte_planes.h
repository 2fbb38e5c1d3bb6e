#pragma once

#include <cstddef>
#include <span>

// Byte planes put the first byte of every element first, then every second byte, and so on.
// Wide numbers whose high bytes vary little compress much better that way. `width` is 2, 4, 8 or 16.
namespace stoker {

void split_planes(std::span<const std::byte> elements, std::size_t width, std::byte* planes);
void join_planes(std::span<const std::byte> planes, std::size_t width, std::byte* elements);

}  // namespace stoker
