#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

// Reading and writing values at any alignment, down to half a byte.
namespace stoker {

template <typename T>
T load(const std::byte* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

template <typename T>
void store(std::byte* at, const T& value) {
  std::memcpy(at, &value, sizeof value);
}

inline unsigned load_nibble(const std::byte* array, std::int64_t index) {
  return (std::to_integer<unsigned>(array[index / 2]) >> (index % 2 * 4)) & 15;
}

inline void store_nibble(std::byte* array, std::int64_t index, unsigned value) {
  const auto shift = static_cast<unsigned>(index % 2 * 4);
  array[index / 2] = (array[index / 2] & ~(std::byte{15} << shift)) | (static_cast<std::byte>(value & 15) << shift);
}

inline void copy_nibbles(const std::byte* from, std::int64_t from_index, std::byte* to, std::int64_t to_index,
                         std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) store_nibble(to, to_index + i, load_nibble(from, from_index + i));
}

template <typename T>
constexpr T divide_up(T value, T unit) {
  return value / unit + T{value % unit != 0};
}

template <typename T>
constexpr T round_up(T value, T unit) {
  return divide_up(value, unit) * unit;
}

}  // namespace stoker
