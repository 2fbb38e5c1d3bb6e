#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "lib/storage/format.pb.h"
#include "lib/storage/preamble.h"
#include "lib/tensor/message.h"
#include "stoker/schema.h"

// What the protobuf headers of shards and manifests share.
namespace stoker {

using MetadataEntries = google::protobuf::RepeatedPtrField<format::MetadataEntry>;

void encode_metadata(const Metadata& metadata, MetadataEntries& out);
Metadata decode_metadata(const MetadataEntries& entries);

void encode_field(const Field& field, format::Field& out);
Field decode_field(const std::filesystem::path& path, const format::Field& field);

std::string serialize_header(const std::filesystem::path& path, const google::protobuf::MessageLite& header);

// Throws if the protobuf field `number` comes more than kMaxFields times. Parsing would first take memory for them all.
void check_field_count(const std::filesystem::path& path, std::span<const std::byte> header, int number);

// `fields_number` is that of the header's list of fields or columns.
template <typename Header>
Header parse_header(const std::filesystem::path& path, const Preamble& preamble, std::span<const std::byte> bytes,
                    int fields_number) {
  if (hash128(bytes) != preamble.header_hash) fail_damaged(path, "checksum mismatch in the header");
  check_field_count(path, bytes, fields_number);
  Header header;
  if (!header.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    fail_damaged(path, "the header is malformed");
  }
  if (!header.required_features().empty()) {
    fail(ErrorCode::unsupported, path, ": needs the feature ", in_quotes(header.required_features(0)),
         ", which this release lacks. Upgrade Stoker.");
  }
  return header;
}

}  // namespace stoker
