#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "stoker/byte_buffer.h"

// A compressed value is cut into frames that each decode alone. Its stored bytes are the uint64 offsets
// at which frames 1 to n - 1 start, then the frames. A frame that zstd would not shrink is kept as it is.
// Both classes are safe to use from several threads.
namespace stoker {

inline constexpr std::uint64_t kFrameSize = 64 << 10;

class ValueEncoder {
 public:
  ValueEncoder(int level, std::uint32_t planes, std::span<const std::byte> dictionary);

  void encode(std::span<const std::byte> value, ByteBuffer& out) const;

 private:
  void encode_frame(std::span<const std::byte> frame, ByteBuffer& out) const;

  int level_;
  std::uint32_t planes_;
  std::shared_ptr<void> dictionary_;
};

// Throws ErrorCode::corrupt, with only the cause, where the bytes make no sense.
class ValueDecoder {
 public:
  ValueDecoder(std::uint64_t frame_size, std::uint32_t planes, std::span<const std::byte> dictionary);

  // Whether zstd could have made so few bytes of so many. Ask before taking memory for a value.
  static bool is_plausible(std::uint64_t frame_size, std::uint64_t stored_size, std::uint64_t size);

  // The stored bytes that hold the frames' offsets, and those that hold `count` bytes from `offset` on.
  std::span<const std::byte> table(std::span<const std::byte> stored, std::uint64_t size) const;
  std::span<const std::byte> frames(std::span<const std::byte> stored, std::uint64_t size, std::uint64_t offset,
                                    std::uint64_t count) const;

  // Fills `out` from `offset` on, of a value of `size` bytes. Decodes only the frames that it overlaps.
  void decode(std::span<const std::byte> stored, std::uint64_t size, std::uint64_t offset,
              std::span<std::byte> out) const;

 private:
  void decode_frame(std::span<const std::byte> frame, std::span<std::byte> out) const;

  std::uint64_t frame_size_;
  std::uint32_t planes_;
  std::shared_ptr<void> dictionary_;
};

}  // namespace stoker
