#include "datasets/tfrecord/framing.h"

#include <isa-l/crc.h>

#include <array>
#include <bit>
#include <cstdint>

#include "datasets/format/records.h"
#include "lib/tensor/bits.h"
#include "lib/tensor/message.h"

namespace stoker::tfrecord {
namespace {

constexpr std::size_t kLengthBytes = 8;
constexpr std::size_t kChecksumBytes = 4;
constexpr std::size_t kHeaderBytes = kLengthBytes + kChecksumBytes;

// CRC-32C, masked as TensorFlow does.
std::uint32_t checksum(std::span<const std::byte> bytes) {
  auto* data = reinterpret_cast<unsigned char*>(const_cast<std::byte*>(bytes.data()));
  return std::rotr(~crc32_iscsi(data, static_cast<int>(bytes.size()), ~0U), 15) + 0xa282ead8U;
}

bool ends_with_checksum(std::span<const std::byte> bytes) {
  const std::size_t size = bytes.size() - kChecksumBytes;
  return checksum(bytes.first(size)) == load<std::uint32_t>(&bytes[size]);
}

void write_checked(std::span<const std::byte> bytes, Output& output) {
  const std::array sum = {checksum(bytes)};
  output.write(bytes);
  output.write(std::as_bytes(std::span(sum)));
}

}  // namespace

bool starts_with_record(std::string_view head) {
  return head.size() >= kHeaderBytes && ends_with_checksum(bytes_of(head).first(kHeaderBytes));
}

bool read_record(Stream& stream, ByteBuffer& buffer) {
  const std::string_view head = stream.buffered(kHeaderBytes);
  if (head.empty()) return false;
  if (head.size() < kHeaderBytes) fail(ErrorCode::corrupt, "the file is cut short inside the record's header");
  if (!starts_with_record(head))
    fail(ErrorCode::corrupt, "its length fails its checksum: the file is damaged, or not TFRecord");
  const auto size = load<std::uint64_t>(bytes_of(head).data());
  stream.skip(kHeaderBytes);
  check_record_size(size);
  stream.append_exactly(buffer, size + kChecksumBytes, "the record");
  return true;
}

std::string_view checked_data(std::span<const std::byte> record) {
  if (!ends_with_checksum(record)) fail(ErrorCode::corrupt, "its data fails its checksum");
  return as_text(record.first(record.size() - kChecksumBytes));
}

void write_record(std::string_view data, Output& output) {
  const std::array<std::uint64_t, 1> length = {data.size()};
  write_checked(std::as_bytes(std::span(length)), output);
  write_checked(bytes_of(data), output);
}

}  // namespace stoker::tfrecord
