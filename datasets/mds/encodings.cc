#include "datasets/mds/encodings.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <optional>
#include <vector>

#include "datasets/format/number_text.h"
#include "datasets/io/stream.h"
#include "lib/tensor/message.h"

namespace stoker::mds {
namespace {

using Bytes = std::span<const std::byte>;

// By the byte that stands for each.
const std::map<std::uint64_t, DType> kDTypes = {{8, DType::uint8},  {9, DType::int8},     {16, DType::uint16},
                                                {17, DType::int16}, {18, DType::float16}, {32, DType::uint32},
                                                {33, DType::int32}, {34, DType::float32}, {64, DType::uint64},
                                                {65, DType::int64}, {66, DType::float64}};

std::optional<DType> number_dtype(std::string_view name) {
  const std::optional<DType> dtype = dtype_named(name);
  return std::ranges::any_of(kDTypes, [&](const auto& each) { return each.second == dtype; }) ? dtype : std::nullopt;
}

Bytes take(Bytes& data, std::uint64_t size) {
  if (size > data.size()) fail(ErrorCode::corrupt, "the value is cut short");
  const Bytes taken = data.first(size);
  data = data.subspan(size);
  return taken;
}

std::uint64_t take_number(Bytes& data, std::size_t width) {
  std::uint64_t number = 0;
  std::memcpy(&number, take(data, width).data(), width);
  return number;
}

// What the encoding leaves open comes before the values: a byte for the dtype, then a byte for the rank and the
// width of a dimension, then the dimensions.
Decoder array_decoder(std::optional<DType> dtype, const std::optional<Shape>& shape) {
  return [dtype, shape](Bytes data, std::size_t field, RowBuilder& rows) {
    const auto coded = dtype ? kDTypes.end() : kDTypes.find(take_number(data, 1));
    if (!dtype && coded == kDTypes.end()) fail(ErrorCode::corrupt, "the array has an unknown dtype");
    Shape own;
    const std::uint64_t code = shape ? 0 : take_number(data, 1);
    while (own.rank() < code / 4)
      own.push_back(static_cast<std::int64_t>(take_number(data, std::size_t{1} << code % 4)));
    rows.set(field, dtype ? *dtype : coded->second, shape ? *shape : own, data);
  };
}

// Removes and returns the text up to a separator.
std::string_view take_part(std::string_view& text, char separator) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

// Width, height and the length of the mode's name; the name; the pixels.
void decode_pixels(Bytes data, std::size_t field, RowBuilder& rows) {
  const auto width = static_cast<std::int64_t>(take_number(data, 4));
  const auto height = static_cast<std::int64_t>(take_number(data, 4));
  const std::string_view mode = as_text(take(data, take_number(data, 4)));
  if (mode != "L" && mode != "LA" && mode != "RGB" && mode != "RGBA") {
    fail(ErrorCode::unsupported, "the image's mode is ", in_quotes(mode.substr(0, 16)),
         ", not one of L, LA, RGB and RGBA");
  }
  rows.set(field, DType::uint8, {height, width, std::ssize(mode)}, data);
}

// After `unused` bytes: a count, the sizes, the files.
Decoder files_decoder(std::size_t unused) {
  return [unused](Bytes data, std::size_t field, RowBuilder& rows) {
    take(data, unused);
    std::vector<std::string_view> files;
    for (Bytes sizes = take(data, 4 * take_number(data, 4)); !sizes.empty();)
      files.push_back(as_text(take(data, take_number(sizes, 4))));
    if (!data.empty()) fail(ErrorCode::corrupt, "more bytes follow the last image");
    rows.set_texts(field, DType::bytes, {std::ssize(files)}, files);
  };
}

Decoder text_decoder(DType dtype) {
  return [dtype](Bytes data, std::size_t field, RowBuilder& rows) { rows.set_text(field, dtype, as_text(data)); };
}

template <typename T>
void decode_digits(Bytes data, std::size_t field, RowBuilder& rows) {
  rows.set_scalar(field, number_in<T>(as_text(data)));
}

}  // namespace

Decoder decoder_of(std::string_view encoding) {
  if (const auto dtype = number_dtype(encoding == "int" ? "int64" : encoding)) return array_decoder(dtype, Shape{});
  if (encoding == "str" || encoding == "str_decimal") return text_decoder(DType::string);
  if (encoding == "bytes" || encoding == "jpeg" || encoding == "png") return text_decoder(DType::bytes);
  if (encoding == "str_int") return decode_digits<std::int64_t>;
  if (encoding == "str_float") return decode_digits<double>;
  if (encoding == "pil") return decode_pixels;
  if (encoding == "list[jpeg]" || encoding == "list[png]") return files_decoder(4);
  if (encoding == "jpeg_array" || encoding == "jpegarray") return files_decoder(0);
  if (encoding == "pkl") {
    fail(ErrorCode::unsupported,
         "it holds pickled Python objects, which are never loaded. Leave it out with --fields.");
  }
  // Such as "ndarray", "ndarray:int32" and "ndarray:uint8:28,28".
  std::string_view rest = encoding;
  const bool is_array = take_part(rest, ':') == "ndarray";
  const std::string_view dtype = take_part(rest, ':');
  if (!is_array || (!dtype.empty() && !number_dtype(dtype))) {
    fail(ErrorCode::unsupported, "its encoding is ", in_quotes(encoding), ". Leave it out with --fields.");
  }
  Shape shape;
  while (!rest.empty()) shape.push_back(number_in<std::uint32_t>(take_part(rest, ',')));
  return array_decoder(number_dtype(dtype), shape.rank() > 0 ? std::optional(shape) : std::nullopt);
}

}  // namespace stoker::mds
