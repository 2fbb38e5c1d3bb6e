#include "lib/interop/typed_list.h"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "lib/tensor/message.h"
#include "lib/tensor/value_layout.h"

namespace stoker::interop {
namespace {

// How the entries of a list of numbers stand for a tensor's bytes.
struct Listing {
  std::string_view name;
  std::size_t width;  // The bytes of the tensor in each entry.
};

Listing listing_of(DType dtype) {
  switch (dtype) {
    case DType::float32:
    case DType::complex64:
      return {"float_data", 4};
    case DType::float64:
    case DType::complex128:
      return {"double_data", 8};
    case DType::int64:
      return {"int64_data", 8};
    case DType::uint32:
      return {"uint64_data", 4};
    case DType::uint64:
      return {"uint64_data", 8};
    default:  // The small floats as their bits, and the 4-bit kinds in pairs.
      return {"int32_data", static_cast<std::size_t>(std::max(dtype_info(dtype).bits / 8, 1))};
  }
}

void check_count(const TensorProto& proto, std::string_view list, std::int64_t count, std::int64_t needed,
                 const std::string& type) {
  if (count != listed_count(proto)) fail(ErrorCode::corrupt, "the values of ", type, " belong in ", list, " alone");
  if (count != needed) fail(ErrorCode::corrupt, type, " takes ", needed, " entries of ", list, ", not ", count);
}

// Bit patterns may come with or without their sign extended; numbers must be in their own range.
void check_range(DType dtype, std::size_t width, std::int64_t entry) {
  const DTypeInfo& info = dtype_info(dtype);
  const std::int64_t values = std::int64_t{1} << (dtype == DType::boolean ? 1 : 8 * width);
  const bool is_bits = info.kind == DTypeKind::floating || info.bits == 4;
  const bool is_signed = info.kind == DTypeKind::signed_integer;
  if (entry < (is_bits || is_signed ? -values / 2 : 0) || entry >= (is_signed && !is_bits ? values / 2 : values)) {
    fail(ErrorCode::corrupt, "the entry ", entry, " does not fit ", dtype);
  }
}

Tensor read_texts(const TensorProto& proto, const Shape& shape) {
  check_count(proto, "string_data", proto.string_data_size(), shape.size(), type_name(DType::string, shape));
  const std::vector<std::string_view> texts(proto.string_data().begin(), proto.string_data().end());
  return Tensor::of_texts(texts, shape,
                          std::all_of(texts.begin(), texts.end(), is_utf8) ? DType::string : DType::bytes);
}

}  // namespace

std::int64_t listed_count(const TensorProto& proto) {
  return std::int64_t{proto.float_data_size()} + proto.double_data_size() + proto.int32_data_size() +
         proto.int64_data_size() + proto.uint64_data_size() + proto.string_data_size();
}

Tensor read_list(const TensorProto& proto, DType dtype, const Shape& shape) {
  if (is_text(dtype)) return read_texts(proto, shape);
  const Listing listing = listing_of(dtype);
  const auto read = [&](const auto& list) {
    const auto needed = static_cast<std::int64_t>(byte_size(dtype, shape) / listing.width);
    check_count(proto, listing.name, list.size(), needed, type_name(dtype, shape));
    Tensor tensor = Tensor::uninitialized(dtype, shape);
    std::byte* out = tensor.mutable_bytes().data();
    if (listing.width == sizeof list[0]) {
      std::copy_n(reinterpret_cast<const std::byte*>(list.data()), tensor.bytes().size(), out);
      return tensor;
    }
    for (const auto& entry : list) {
      check_range(dtype, listing.width, static_cast<std::int64_t>(entry));
      std::memcpy(std::exchange(out, out + listing.width), &entry, listing.width);
    }
    return tensor;
  };
  if (listing.name == "float_data") return read(proto.float_data());
  if (listing.name == "double_data") return read(proto.double_data());
  if (listing.name == "int64_data") return read(proto.int64_data());
  return listing.name == "uint64_data" ? read(proto.uint64_data()) : read(proto.int32_data());
}

void write_list(const Tensor& tensor, TensorProto& proto) {
  const DType dtype = tensor.dtype();
  if (is_text(dtype)) {
    for (std::int64_t i = 0, end = tensor.size(); i < end; ++i) proto.add_string_data(std::string(tensor.text(i)));
    return;
  }
  const Listing listing = listing_of(dtype);
  const std::span<const std::byte> bytes = tensor.bytes();
  const auto write = [&]<typename Entry>(google::protobuf::RepeatedField<Entry>* list) {
    list->Resize(static_cast<int>(bytes.size() / listing.width), Entry{});
    for (int i = 0; i < list->size(); ++i) std::memcpy(list->Mutable(i), &bytes[i * listing.width], listing.width);
  };
  if (listing.name == "float_data") return write(proto.mutable_float_data());
  if (listing.name == "double_data") return write(proto.mutable_double_data());
  if (listing.name == "int64_data") return write(proto.mutable_int64_data());
  if (listing.name == "uint64_data") return write(proto.mutable_uint64_data());
  write(proto.mutable_int32_data());
  if (dtype == DType::int8 || dtype == DType::int16) {
    const std::int32_t sign = 1 << (8 * listing.width - 1);
    for (std::int32_t& entry : *proto.mutable_int32_data()) entry = (entry ^ sign) - sign;
  }
}

}  // namespace stoker::interop
