#include "lib/interop/proto_values.h"

#include <charconv>

#include "lib/interop/typed_list.h"
#include "lib/interop/wire.h"
#include "lib/tensor/message.h"
#include "lib/tensor/value_layout.h"
#include "stoker/limits.h"

namespace stoker::interop {
namespace {

DType dtype_in(const TensorProto& proto) {
  if (proto.data_type() == 0) fail(ErrorCode::corrupt, "not a TensorProto, or one without a data_type");
  const std::optional<DType> dtype = dtype_numbered(proto.data_type());
  if (!dtype || dtype == DType::bytes)
    fail(ErrorCode::unsupported, "Stoker has no dtype for data_type ", proto.data_type());
  return *dtype;
}

Shape shape_in(const TensorProto& proto) {
  Shape shape;
  for (const std::int64_t dim : proto.dims()) {
    if (dim < 0) fail(ErrorCode::corrupt, "the dimension ", dim, " is negative");
    shape.push_back(dim);
  }
  return shape;
}

std::uint64_t number_in(const Entry& entry) {
  std::uint64_t number = 0;
  const char* end = entry.value().data() + entry.value().size();
  const std::from_chars_result result = std::from_chars(entry.value().data(), end, number);
  if (result.ec != std::errc() || result.ptr != end) {
    fail(ErrorCode::corrupt, "the external data's ", entry.key(), ", ", in_quotes(entry.value()),
         ", is not a count of bytes");
  }
  return number;
}

SharedBytes external_bytes(const TensorProto& proto, std::uint64_t needed, ModelFolder* folder) {
  ExternalData where;
  std::uint64_t length = needed;
  for (const Entry& entry : proto.external_data()) {
    if (entry.key() == "location") where.location = entry.value();
    if (entry.key() == "offset") where.offset = number_in(entry);
    if (entry.key() == "length") length = number_in(entry);
  }
  if (where.location.empty()) fail(ErrorCode::corrupt, "the external data has no location");
  if (folder == nullptr) {
    fail(ErrorCode::invalid_argument, "the data is in the file ", in_quotes(where.location),
         ". Pass the model's folder.");
  }
  const SharedBytes& file = folder->file(where.location);
  if (where.offset > file.bytes.size() || length > file.bytes.size() - where.offset) {
    fail(ErrorCode::corrupt, in_quotes(where.location), " has ", file.bytes.size(), " bytes, too few for ", length,
         " at offset ", where.offset);
  }
  return file.part(file.text().substr(where.offset, length));
}

Tensor values_in(const TensorProto& proto, std::optional<SharedBytes> raw, ModelFolder* folder) {
  const DType dtype = dtype_in(proto);
  const Shape shape = shape_in(proto);
  if (proto.has_segment()) fail(ErrorCode::unsupported, "it is one segment of a tensor. Join the segments first.");
  if (!raw && proto.has_raw_data()) raw = SharedBytes{bytes_of(proto.raw_data())};
  const bool external = proto.data_location() == kExternal;
  const bool has_raw = raw && !raw->bytes.empty();
  if (int{external} + int{has_raw} + int{listed_count(proto) > 0} > 1) {
    fail(ErrorCode::corrupt, "it has values in more than one of raw_data, the typed lists and external data");
  }
  if (!external && !has_raw) return read_list(proto, dtype, shape);
  if (is_text(dtype)) fail(ErrorCode::corrupt, "strings belong in string_data");
  const std::uint64_t needed = byte_size(dtype, shape);
  const auto [bytes, owner] = external ? external_bytes(proto, needed, folder) : *raw;
  if (bytes.size() != needed) {
    fail(ErrorCode::corrupt, type_name(dtype, shape), " takes ", needed, " bytes, not ", bytes.size());
  }
  const Tensor tensor(dtype, shape, bytes, owner);
  return owner.empty() ? tensor.clone() : tensor;
}

void add_entry(TensorProto& proto, const char* key, const std::string& value) {
  Entry& entry = *proto.add_external_data();
  entry.set_key(key);
  entry.set_value(value);
}

}  // namespace

std::optional<SharedBytes> parse_apart(const SharedBytes& wire, TensorProto& proto) {
  const Split split = split_field(wire.text(), TensorProto::kRawDataFieldNumber, "a TensorProto");
  parse(split.rest, proto, "a TensorProto");
  if (split.values.empty()) return std::nullopt;
  return wire.part(split.values.back());
}

Tensor read_values(const TensorProto& proto, const std::optional<SharedBytes>& raw, ModelFolder* folder) {
  try {
    return values_in(proto, raw, folder);
  } catch (const Error& error) {
    if (proto.name().empty()) throw;
    fail(error.code(), "tensor ", in_quotes(proto.name()), ": ", error.what());
  }
}

TensorProto describe(const Tensor& tensor, std::string_view name) {
  if (!tensor.defined()) fail(ErrorCode::invalid_argument, "the tensor ", in_quotes(name), " is undefined");
  TensorProto proto;
  proto.mutable_dims()->Add(tensor.shape().begin(), tensor.shape().end());
  proto.set_data_type(static_cast<int>(is_text(tensor.dtype()) ? DType::string : tensor.dtype()));
  if (!name.empty()) proto.set_name(std::string(name));
  return proto;
}

void clear_values(TensorProto& proto) {
  proto.clear_raw_data();
  proto.clear_float_data();
  proto.clear_double_data();
  proto.clear_int32_data();
  proto.clear_int64_data();
  proto.clear_uint64_data();
  proto.clear_string_data();
  proto.clear_external_data();
  if (proto.data_location() == kExternal) proto.clear_data_location();
}

void write_values(const Tensor& tensor, ProtoEncoding encoding, TensorProto& proto) {
  const std::span<const std::byte> bytes = tensor.bytes();
  if (bytes.size() > kMaxHeaderBytes) {
    fail(ErrorCode::limit, type_name(tensor.dtype(), tensor.shape()), " is past the 2 GiB that a TensorProto can hold");
  }
  if (encoding == ProtoEncoding::typed || is_text(tensor.dtype())) return write_list(tensor, proto);
  proto.set_raw_data(bytes.data(), bytes.size());
}

void write_location(const Tensor& tensor, const ExternalData& where, TensorProto& proto) {
  if (is_text(tensor.dtype())) fail(ErrorCode::invalid_argument, "ONNX cannot keep strings as external data");
  proto.set_data_location(kExternal);
  add_entry(proto, "location", where.location);
  add_entry(proto, "offset", std::to_string(where.offset));
  add_entry(proto, "length", std::to_string(byte_size(tensor.dtype(), tensor.shape())));
}

}  // namespace stoker::interop
