#include "lib/storage/byte_planes.h"

namespace stoker {
namespace {

// With the width a constant, the compiler turns both directions into vector shuffles.
template <bool kSplit, std::size_t kWidth>
void transpose(const std::byte* __restrict from, std::size_t count, std::byte* __restrict to) {
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t plane = 0; plane < kWidth; ++plane) {
      const std::size_t in_elements = i * kWidth + plane;
      const std::size_t in_planes = plane * count + i;
      to[kSplit ? in_planes : in_elements] = from[kSplit ? in_elements : in_planes];
    }
  }
}

template <bool kSplit>
void transpose(std::span<const std::byte> from, std::size_t width, std::byte* to) {
  const std::size_t count = from.size() / width;
  switch (width) {
    case 2:
      return transpose<kSplit, 2>(from.data(), count, to);
    case 4:
      return transpose<kSplit, 4>(from.data(), count, to);
    case 8:
      return transpose<kSplit, 8>(from.data(), count, to);
    default:
      return transpose<kSplit, 16>(from.data(), count, to);
  }
}

}  // namespace

void split_planes(std::span<const std::byte> elements, std::size_t width, std::byte* planes) {
  transpose<true>(elements, width, planes);
}

void join_planes(std::span<const std::byte> planes, std::size_t width, std::byte* elements) {
  transpose<false>(planes, width, elements);
}

}  // namespace stoker
