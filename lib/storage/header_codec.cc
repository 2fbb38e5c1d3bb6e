#include "lib/storage/header_codec.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include "stoker/limits.h"

namespace stoker {

void encode_metadata(const Metadata& metadata, MetadataEntries& out) {
  for (const auto& [name, value] : metadata) {
    format::MetadataEntry& entry = *out.Add();
    entry.set_name(name);
    entry.set_value(value);
  }
}

Metadata decode_metadata(const MetadataEntries& entries) {
  Metadata metadata;
  for (const format::MetadataEntry& entry : entries) metadata.emplace(entry.name(), entry.value());
  return metadata;
}

void encode_field(const Field& field, format::Field& out) {
  out.set_name(field.name);
  out.set_dtype(static_cast<std::uint32_t>(field.dtype));
  out.mutable_shape()->Add(field.shape.begin(), field.shape.end());
  out.set_optional(field.optional);
  encode_metadata(field.metadata, *out.mutable_metadata());
}

Field decode_field(const std::filesystem::path& path, const format::Field& field) {
  const std::optional<DType> dtype = dtype_numbered(field.dtype());
  if (!dtype) {
    fail(ErrorCode::unsupported, path, ": field ", in_quotes(field.name()), " has dtype number ", field.dtype(),
         ", which this release lacks. Upgrade Stoker.");
  }
  try {
    const Shape shape(std::span(field.shape().data(), field.shape().size()));
    Field decoded = Schema{{field.name(), *dtype, shape, field.optional()}}[0];  // The schema checks it.
    decoded.metadata = decode_metadata(field.metadata());
    return decoded;
  } catch (const Error& error) {
    const std::string cause = message("field ", in_quotes(field.name().substr(0, kMaxNameBytes)), ": ", error.what());
    if (error.code() == ErrorCode::limit) fail(ErrorCode::limit, path, ": ", cause);
    fail_damaged(path, cause);
  }
}

void check_field_count(const std::filesystem::path& path, std::span<const std::byte> header, int number) {
  using Wire = google::protobuf::internal::WireFormatLite;
  if (header.size() <= 2 * kMaxFields) return;  // Each takes a tag and a length.
  google::protobuf::io::CodedInputStream in(reinterpret_cast<const std::uint8_t*>(header.data()),
                                            static_cast<int>(header.size()));
  std::size_t count = 0;
  for (std::uint32_t tag = in.ReadTag(); tag != 0 && Wire::SkipField(&in, tag); tag = in.ReadTag()) {
    if (Wire::GetTagFieldNumber(tag) == number && ++count > kMaxFields) {
      fail(ErrorCode::limit, path, ": a dataset may have at most ", kMaxFields, " fields");
    }
  }
}

std::string serialize_header(const std::filesystem::path& path, const google::protobuf::MessageLite& header) {
  if (header.ByteSizeLong() > kMaxHeaderBytes) {
    fail(ErrorCode::limit, path, ": the schema and metadata are past the limit of ", kMaxHeaderBytes, " bytes");
  }
  return header.SerializeAsString();
}

}  // namespace stoker
