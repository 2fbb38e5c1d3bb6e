#include "datasets/numpy/header.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <utility>

#include "datasets/numpy/python_literal.h"
#include "lib/tensor/bits.h"
#include "lib/tensor/message.h"
#include "stoker/limits.h"

namespace stoker {
namespace {

using Kind = Literal::Kind;

constexpr std::uint32_t kMaxNpyHeaderBytes = 1 << 20;

constexpr std::array<std::pair<std::string_view, DType>, 14> kNumberCodes = {{
    {"b1", DType::boolean},
    {"i1", DType::int8},
    {"i2", DType::int16},
    {"i4", DType::int32},
    {"i8", DType::int64},
    {"u1", DType::uint8},
    {"u2", DType::uint16},
    {"u4", DType::uint32},
    {"u8", DType::uint64},
    {"f2", DType::float16},
    {"f4", DType::float32},
    {"f8", DType::float64},
    {"c8", DType::complex64},
    {"c16", DType::complex128},
}};

const Literal& expect(const Literal& literal, Kind kind) {
  if (literal.kind != kind) fail(ErrorCode::corrupt, "the header does not describe an array");
  return literal;  // NOLINT(bugprone-return-const-ref-from-parameter): always a part of the parsed header.
}

const Literal& entry(const Literal& header, std::string_view key) {
  for (std::size_t i = 0; i < expect(header, Kind::dictionary).items.size(); i += 2) {
    if (header.items[i].text == key) return header.items[i + 1];
  }
  fail(ErrorCode::corrupt, "the header lacks ", in_quotes(key));
}

Shape shape_of(const Literal& dims) {
  Shape shape;
  for (const Literal& dim : expect(dims, Kind::sequence).items) shape.push_back(expect(dim, Kind::integer).number);
  return shape;
}

// From a type string such as "<f4".
Member member_of(std::string_view type) {
  std::string_view code = type;
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  if (code.starts_with('O')) {
    fail(ErrorCode::unsupported,
         "the array holds pickled Python objects, which are never loaded. Save numbers or "
         "strings instead, or pass the objects to stoker.write in Python.");
  }
  Member member{.big_endian = type.starts_with('>')};
  for (const auto& [known, dtype] : kNumberCodes) {
    if (code != known) continue;
    member.dtype = dtype;
    member.size = dtype_info(dtype).bits / 8;
    return member;
  }
  std::uint32_t count = 0;
  const char* end = code.data() + code.size();
  if (code.find_first_of("SUV") != 0 || std::from_chars(code.data() + 1, end, count).ptr != end || count == 0) {
    fail(ErrorCode::unsupported, "NumPy's type ", in_quotes(type), " has no dtype here. Convert it with astype first.");
  }
  member.dtype = code[0] == 'U' ? DType::string : DType::bytes;
  member.size = count * (code[0] == 'U' ? sizeof(char32_t) : 1);
  member.big_endian &= code[0] == 'U';
  member.zero_padded = code[0] != 'V';
  return member;
}

// Makes an item into an array of such items.
void repeat(ArrayLayout& item, const Shape& shape) {
  for (std::size_t axis = shape.rank(); axis-- > 0;) {
    for (Member& member : item.members) member.axes.insert(member.axes.begin(), {shape[axis], item.item_size});
    item.item_size = bytes_of_items({shape[axis]}, item.item_size);
  }
}

// From a type string, or a list of (name, type) and (name, type, shape).
ArrayLayout item_of(const Literal& descr) {
  if (descr.kind == Kind::string) {
    const Member member = member_of(descr.text);
    return {.members = {member}, .item_size = member.size};
  }
  ArrayLayout item;
  for (const Literal& field : expect(descr, Kind::sequence).items) {
    if (field.items.size() < 2) fail(ErrorCode::corrupt, "the header has a field without a type");
    const Literal& title_and_name = field.items[0];
    const std::string& name = (title_and_name.items.empty() ? title_and_name : title_and_name.items.back()).text;
    ArrayLayout part = item_of(field.items[1]);
    if (field.items.size() > 2) repeat(part, shape_of(field.items[2]));
    if (name.size() > kMaxNameBytes) fail(ErrorCode::limit, "a name may have at most ", kMaxNameBytes, " bytes");
    if (name.empty()) part.members.clear();  // Padding.
    for (Member& member : part.members) {
      member.name = member.name.empty() ? name : name + '.' + member.name;
      member.offset += item.item_size;
      item.members.push_back(std::move(member));
    }
    item.item_size += part.item_size;
    if (item.item_size > kMaxTensorBytes)
      fail(ErrorCode::limit, "an item may have at most ", kMaxTensorBytes, " bytes");
  }
  return item;
}

std::string tuple_of(const Shape& shape) {
  std::string text = "(";
  for (const std::int64_t dim : shape) text += message(dim, ",");
  return text + ")";
}

std::string type_of(const Member& member) {
  if (member.dtype == DType::string) return message("'<U", member.size / sizeof(char32_t), "'");
  if (member.dtype == DType::bytes) return message("'|S", member.size, "'");
  const auto* code = std::ranges::find(kNumberCodes, member.dtype, &std::pair<std::string_view, DType>::second);
  return message(member.size == 1 ? "'|" : "'<", code->first, "'");
}

std::string descr_of(const std::vector<Member>& members) {
  if (members.front().name.empty()) return type_of(members.front());
  std::string list = "[";
  for (const Member& member : members) {
    Shape shape;
    for (const Axis& axis : member.axes) shape.push_back(axis.count);
    list += message("(", string_literal(member.name), ", ", type_of(member), ", ", tuple_of(shape), "), ");
  }
  return list + "]";
}

}  // namespace

ArrayLayout read_npy_header(Stream& stream) {
  const std::string_view start = stream.peek(kNpyMagic.size());
  if (start.empty()) fail(ErrorCode::corrupt, "the file is empty");
  if (!kNpyMagic.starts_with(start)) fail(ErrorCode::corrupt, "this is not a NumPy .npy file");
  const int version = std::to_integer<int>(stream.take(kNpyMagic.size() + 2, "the header").bytes[kNpyMagic.size()]);
  if (version < 1 || version > 3) fail(ErrorCode::unsupported, ".npy version ", version, " is not one of 1, 2 and 3");
  const SharedBytes length = stream.take(version == 1 ? 2 : 4, "the header");
  const auto size = version == 1 ? load<std::uint16_t>(length.bytes.data()) : load<std::uint32_t>(length.bytes.data());
  if (size > kMaxNpyHeaderBytes) {
    fail(ErrorCode::limit, "the header claims ", size, " bytes, and the limit is ", kMaxNpyHeaderBytes);
  }
  const Literal header = parse_literal(as_text(stream.take(size, "the header").bytes), version == 3);

  ArrayLayout layout = item_of(entry(header, "descr"));
  if (layout.members.empty() || layout.item_size == 0) fail(ErrorCode::unsupported, "the array's items are empty");
  layout.shape = shape_of(entry(header, "shape"));
  layout.fortran_order = expect(entry(header, "fortran_order"), Kind::boolean).number != 0 && layout.shape.rank() > 1;
  return layout;
}

std::string npy_header(const ArrayLayout& layout) {
  std::string text = message("{'descr': ", descr_of(layout.members),
                             ", 'fortran_order': False, 'shape': ", tuple_of(layout.shape), "}");
  constexpr std::size_t kAlignment = 64;
  const bool short_form = text.size() + kAlignment <= std::numeric_limits<std::uint16_t>::max();
  const std::size_t length_bytes = short_form ? 2 : 4;
  std::string header = std::string(kNpyMagic) + (short_form ? '\1' : '\2') + '\0';
  const std::size_t before = header.size() + length_bytes;
  text.resize(round_up(before + text.size() + 1, kAlignment) - before - 1, ' ');
  const std::uint64_t length = text.size() + 1;
  return header.append(reinterpret_cast<const char*>(&length), length_bytes) + text + '\n';
}

bool numpy_has(DType dtype) {
  return is_text(dtype) || std::ranges::any_of(kNumberCodes, [=](const auto& code) { return code.second == dtype; });
}

}  // namespace stoker
