#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "datasets/format/sink.h"
#include "datasets/io/stream.h"

// A record is a uint64 length and its checksum, then the data and its checksum.
namespace stoker::tfrecord {

bool starts_with_record(std::string_view head);

// Adds the next record's data and checksum to the buffer. False at the end.
bool read_record(Stream& stream, ByteBuffer& buffer);
// The data of what `read_record` gave, once it is checked.
std::string_view checked_data(std::span<const std::byte> record);

void write_record(std::string_view data, Output& output);

}  // namespace stoker::tfrecord
