#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "stoker/byte_buffer.h"
#include "stoker/source.h"

namespace stoker {

// The most that one protobuf message, file of a folder, or member of an archive may take.
inline constexpr std::uint64_t kMaxRecordBytes = (std::uint64_t{1} << 31) - 1;
// The most for a record whose end shows only when it comes: a line, or a document of tokens.
inline constexpr std::uint64_t kMaxDelimitedBytes = std::uint64_t{256} << 20;
// Bounds the memory of rows that lack most of their fields.
inline constexpr std::size_t kMaxChunkRecords = 4096;

void check_record_size(std::uint64_t size);

// A chunk's worth of records, end to end and not yet decoded.
class Records {
 public:
  Records();

  // Add a record's bytes here, then call `end_record`.
  ByteBuffer& buffer() { return buffer_; }
  void end_record() { ends_.push_back(buffer_.size()); }

  std::size_t size() const { return ends_.size(); }
  bool full() const;
  std::span<const std::byte> operator[](std::size_t index) const {
    return buffer_.bytes().first(ends_[index]).subspan(index == 0 ? 0 : ends_[index - 1]);
  }

 private:
  ByteBuffer buffer_;
  std::vector<std::size_t> ends_;
};

// A chunk that calls decode(records), or nothing if there are none.
template <typename Decode>
std::optional<Chunk> chunk_of(Records records, double progress, Decode decode) {
  if (records.size() == 0) return std::nullopt;
  const std::uint64_t bytes = records.buffer().size();
  return Chunk{[records = std::move(records), decode = std::move(decode)] { return decode(records); }, bytes, progress};
}

}  // namespace stoker
