#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "stoker/blob.h"

namespace stoker {

inline std::span<const std::byte> bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }

inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Bytes, and what keeps them alive.
struct SharedBytes {
  std::string_view text() const { return as_text(bytes); }
  SharedBytes part(std::string_view within) const { return {bytes_of(within), owner}; }

  std::span<const std::byte> bytes;
  Blob owner{};
};

}  // namespace stoker
