#include "lib/storage/value_codec.h"

#include <zstd.h>

#include <algorithm>
#include <cerrno>
#include <new>

#include "lib/storage/byte_planes.h"
#include "lib/tensor/bits.h"
#include "lib/tensor/message.h"
#include "stoker/interrupt.h"

namespace stoker {
namespace {

constexpr std::size_t kOffsetSize = sizeof(std::uint64_t);

template <typename T>
std::shared_ptr<T> own(T* object, std::size_t (*destroy)(T*)) {
  if (object == nullptr) throw std::bad_alloc();
  return {object, destroy};
}

std::span<std::byte> reuse(ByteBuffer& scratch, std::size_t size) {
  scratch.truncate(0);
  return scratch.extend(size);
}

std::uint64_t table_size(std::uint64_t frame_size, std::uint64_t size) {
  return size <= frame_size ? 0 : (size - 1) / frame_size * kOffsetSize;
}

}  // namespace

ValueEncoder::ValueEncoder(int level, std::uint32_t planes, std::span<const std::byte> dictionary)
    : level_(level), planes_(planes) {
  if (!dictionary.empty())
    dictionary_ = own(ZSTD_createCDict(dictionary.data(), dictionary.size(), level), ZSTD_freeCDict);
}

void ValueEncoder::encode(std::span<const std::byte> value, ByteBuffer& out) const {
  const std::size_t table = out.size();
  out.extend(table_size(kFrameSize, value.size()));
  const std::size_t frames = out.size();
  for (std::size_t i = 0; !value.empty(); ++i) {
    if (i > 0) store<std::uint64_t>(out.data() + table + (i - 1) * kOffsetSize, out.size() - frames);
    const auto frame = value.first(std::min(value.size(), kFrameSize));
    encode_frame(frame, out);
    value = value.subspan(frame.size());
    if (!value.empty()) poll_interrupt();
  }
}

void ValueEncoder::encode_frame(std::span<const std::byte> frame, ByteBuffer& out) const {
  thread_local const auto kContext = own(ZSTD_createCCtx(), ZSTD_freeCCtx);
  thread_local ByteBuffer scratch;
  const std::byte* input = frame.data();
  if (planes_ > 1) {
    split_planes(frame, planes_, reuse(scratch, frame.size()).data());
    input = scratch.data();
  }
  // The index holds the size, and the pages are checksummed, so a frame repeats neither.
  ZSTD_CCtx_reset(kContext.get(), ZSTD_reset_session_and_parameters);
  ZSTD_CCtx_setParameter(kContext.get(), ZSTD_c_compressionLevel, level_);
  ZSTD_CCtx_setParameter(kContext.get(), ZSTD_c_contentSizeFlag, 0);
  ZSTD_CCtx_setParameter(kContext.get(), ZSTD_c_dictIDFlag, 0);
  ZSTD_CCtx_refCDict(kContext.get(), static_cast<const ZSTD_CDict*>(dictionary_.get()));
  const std::size_t start = out.size();
  const std::span<std::byte> room = out.extend(ZSTD_compressBound(frame.size()));
  const std::size_t size = ZSTD_compress2(kContext.get(), room.data(), room.size(), input, frame.size());
  if (ZSTD_isError(size) != 0) fail(ErrorCode::io, "zstd cannot compress: ", ZSTD_getErrorName(size));
  if (size >= frame.size()) std::ranges::copy(frame, room.begin());
  out.truncate(start + std::min(size, frame.size()));
}

ValueDecoder::ValueDecoder(std::uint64_t frame_size, std::uint32_t planes, std::span<const std::byte> dictionary)
    : frame_size_(frame_size), planes_(planes) {
  if (dictionary.empty()) return;
  errno = 0;  // Only this tells a lack of memory from damage.
  ZSTD_DDict* digested = ZSTD_createDDict(dictionary.data(), dictionary.size());
  if (digested == nullptr && errno != ENOMEM) fail(ErrorCode::corrupt, "the zstd dictionary is malformed");
  dictionary_ = own(digested, ZSTD_freeDDict);
}

bool ValueDecoder::is_plausible(std::uint64_t frame_size, std::uint64_t stored_size, std::uint64_t size) {
  // Each frame but the last takes an offset and at least as much again.
  return stored_size >= 2 * table_size(frame_size, size) + std::min<std::uint64_t>(size, 1);
}

std::span<const std::byte> ValueDecoder::table(std::span<const std::byte> stored, std::uint64_t size) const {
  return stored.first(table_size(frame_size_, size));
}

std::span<const std::byte> ValueDecoder::frames(std::span<const std::byte> stored, std::uint64_t size,
                                                std::uint64_t offset, std::uint64_t count) const {
  if (size <= frame_size_) return stored;
  const auto starts = table(stored, size);
  const auto all = stored.subspan(starts.size());
  const auto start_of = [&](std::uint64_t frame) -> std::uint64_t {
    if (frame == 0) return 0;
    return frame * kOffsetSize > starts.size() ? all.size() : load<std::uint64_t>(&starts[(frame - 1) * kOffsetSize]);
  };
  const std::uint64_t first = start_of(offset / frame_size_);
  const std::uint64_t end = start_of(divide_up(offset + count, frame_size_));
  if (first > end || end > all.size()) fail(ErrorCode::corrupt, "a zstd frame lies outside its value");
  return all.subspan(first, end - first);
}

void ValueDecoder::decode(std::span<const std::byte> stored, std::uint64_t size, std::uint64_t offset,
                          std::span<std::byte> out) const {
  while (!out.empty()) {
    const std::uint64_t skipped = offset % frame_size_;
    const std::uint64_t whole = std::min(frame_size_, size - (offset - skipped));
    const std::uint64_t count = std::min(whole - skipped, out.size());
    const auto frame = frames(stored, size, offset, count);
    if (count == whole) {
      decode_frame(frame, out.first(count));
    } else {
      thread_local ByteBuffer scratch;
      decode_frame(frame, reuse(scratch, whole));
      std::ranges::copy(scratch.bytes().subspan(skipped, count), out.begin());
    }
    offset += count;
    out = out.subspan(count);
  }
}

void ValueDecoder::decode_frame(std::span<const std::byte> frame, std::span<std::byte> out) const {
  if (frame.size() == out.size()) {
    std::ranges::copy(frame, out.begin());
    return;
  }
  thread_local const auto kContext = own(ZSTD_createDCtx(), ZSTD_freeDCtx);
  thread_local ByteBuffer scratch;
  const std::span<std::byte> target = planes_ > 1 ? reuse(scratch, out.size()) : out;
  const std::size_t size = ZSTD_decompress_usingDDict(kContext.get(), target.data(), target.size(), frame.data(),
                                                      frame.size(), static_cast<const ZSTD_DDict*>(dictionary_.get()));
  if (ZSTD_isError(size) != 0) fail(ErrorCode::corrupt, "a zstd frame is malformed (", ZSTD_getErrorName(size), ")");
  if (size != out.size()) fail(ErrorCode::corrupt, "a zstd frame holds ", size, " bytes, not ", out.size());
  if (planes_ > 1) join_planes(target, planes_, out.data());
}

}  // namespace stoker
