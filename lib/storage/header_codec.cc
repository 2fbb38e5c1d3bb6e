#include "lib/storage/header_codec.h"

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
    Shape smallest;
    for (const std::int64_t dim : shape) smallest.push_back(dim == kFree ? 1 : dim);
    byte_size(is_text(*dtype) ? DType::uint8 : *dtype, smallest);
    Field decoded{field.name(), *dtype, shape, field.optional(), decode_metadata(field.metadata())};
    return Schema{decoded}[0];
  } catch (const Error& error) {
    fail_damaged(path, message("field ", in_quotes(field.name()), ": ", error.what()));
  }
}

std::string serialize_header(const std::filesystem::path& path, const google::protobuf::MessageLite& header) {
  if (header.ByteSizeLong() > kMaxHeaderBytes) {
    fail(ErrorCode::limit, path, ": the schema and metadata are past the limit of ", kMaxHeaderBytes, " bytes");
  }
  return header.SerializeAsString();
}

}  // namespace stoker
