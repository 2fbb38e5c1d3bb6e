#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "datasets/format/context.h"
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

// It stops early, so that the last record seldom makes a buffer of kChunkBytes grow.
inline bool is_full_chunk(std::uint64_t bytes, std::size_t records) {
  return bytes >= kChunkBytes * 3 / 4 || records >= kMaxChunkRecords;
}

// A chunk's worth of records, end to end and not yet decoded.
class Records {
 public:
  Records();

  // Add a record's bytes here, then call `end_record`.
  ByteBuffer& buffer() { return buffer_; }
  void end_record() { ends_.push_back(buffer_.size()); }

  std::size_t size() const { return ends_.size(); }
  bool full() const { return is_full_chunk(buffer_.size(), size()); }
  std::span<const std::byte> operator[](std::size_t index) const {
    return buffer_.bytes().first(ends_[index]).subspan(index == 0 ? 0 : ends_[index - 1]);
  }

  // Calls visit(record) for each. An Error from it gains `noun` and the record's number, which starts at `first`.
  template <typename Visit>
  void for_each(std::string_view noun, std::int64_t first, Visit visit) const {
    std::int64_t number = first;
    const auto visit_all = [&] {
      for (std::size_t i = 0; i < size(); ++i, ++number) visit((*this)[i]);
    };
    in_context(visit_all, noun, number);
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
