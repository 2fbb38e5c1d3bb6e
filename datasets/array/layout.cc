#include "datasets/array/layout.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <string_view>
#include <type_traits>
#include <utility>

#include "datasets/array/utf32.h"
#include "datasets/format/row_builder.h"
#include "lib/tensor/bits.h"
#include "lib/tensor/message.h"

namespace stoker {
namespace {

// Calls `body` with the size, as a constant if it is a common one, so that copies of it are inlined.
template <typename Body>
void with_size(std::size_t size, Body body) {
  switch (size) {
    case 1:
      return body(std::integral_constant<std::size_t, 1>());
    case 2:
      return body(std::integral_constant<std::size_t, 2>());
    case 4:
      return body(std::integral_constant<std::size_t, 4>());
    case 8:
      return body(std::integral_constant<std::size_t, 8>());
    default:
      return body(size);
  }
}

void copy_strided(const std::byte* from, std::uint64_t from_stride, std::byte* to, std::uint64_t to_stride,
                  std::int64_t count, std::size_t element_size) {
  with_size(element_size, [=](auto size) {
    for (std::int64_t i = 0; i < count; ++i) std::memcpy(to + i * to_stride, from + i * from_stride, size);
  });
}

void gather(const std::byte* from, std::span<const Axis> axes, std::size_t size, ByteBuffer& out) {
  const Axis axis = axes.front();
  if (axes.size() == 1) {
    copy_strided(from, axis.stride, out.extend(axis.count * size).data(), size, axis.count, size);
    return;
  }
  for (std::int64_t i = 0; i < axis.count; ++i) gather(from + i * axis.stride, axes.subspan(1), size, out);
}

template <typename Word>
void swap_words(ByteBuffer& buffer) {
  std::byte* bytes = buffer.data();
  const std::size_t size = buffer.size();
  for (std::size_t at = 0; at < size; at += sizeof(Word))
    store<Word>(bytes + at, std::byteswap(load<Word>(bytes + at)));
}

void make_little_endian(const Member& member, ByteBuffer& buffer) {
  std::size_t word = member.dtype == DType::string ? sizeof(char32_t) : member.size;
  if (dtype_info(member.dtype).kind == DTypeKind::complex) word /= 2;
  if (word == 2) swap_words<std::uint16_t>(buffer);
  if (word == 4) swap_words<std::uint32_t>(buffer);
  if (word == 8) swap_words<std::uint64_t>(buffer);
}

// The member's elements end to end, little-endian.
SharedBytes elements_of(const Member& member, const SharedBytes& items, std::uint64_t item_size) {
  std::vector<Axis> axes{{static_cast<std::int64_t>(items.bytes.size() / item_size), item_size}};
  axes.append_range(member.axes);
  std::size_t run = member.size;
  for (; !axes.empty() && axes.back().stride == run; axes.pop_back()) run *= axes.back().count;
  if (axes.empty() && !member.big_endian) return items;
  ByteBuffer buffer;
  if (axes.empty()) {
    buffer.append(items.bytes);
  } else {
    gather(items.bytes.data() + member.offset, axes, run, buffer);
  }
  if (member.big_endian) make_little_endian(member, buffer);
  return share(std::move(buffer));
}

Column decode_texts(const Member& member, const Shape& shape, std::span<const std::byte> elements) {
  const Shape row_shape = shape.unstacked();
  const std::size_t unit = member.dtype == DType::string ? sizeof(char32_t) : 1;
  RowBuilder rows;
  const std::size_t field = rows.declare(member.name, member.dtype, row_shape);
  std::vector<std::string_view> texts(shape[0] == 0 ? 0 : row_shape.size());
  std::vector<std::string> converted(unit == 1 ? 0 : texts.size());
  for (std::int64_t row = 0; row < shape[0]; ++row, rows.end_row()) {
    for (std::size_t i = 0; i < texts.size(); ++i, elements = elements.subspan(member.size)) {
      texts[i] = as_text(elements.first(member.size));
      if (member.zero_padded) texts[i] = texts[i].substr(0, round_up(texts[i].find_last_not_of('\0') + 1, unit));
      if (unit == 1) continue;
      utf32_to_utf8(texts[i], converted[i]);
      texts[i] = converted[i];
    }
    rows.set_texts(field, member.dtype, row_shape, texts);
  }
  return std::move(rows.finish().front().second);
}

}  // namespace

std::uint64_t bytes_of_items(const Shape& shape, std::uint64_t item_size) {
  std::int64_t bytes = 0;
  if (__builtin_mul_overflow(shape.size(), item_size, &bytes)) {
    fail(ErrorCode::limit, "an array of shape ", shape, " is too large");
  }
  return bytes;
}

Columns decode_items(const ArrayLayout& layout, const Shape& shape, const SharedBytes& items) {
  Columns columns;
  for (const Member& member : layout.members) {
    Shape whole = shape;
    for (const Axis& axis : member.axes) whole.push_back(axis.count);
    const SharedBytes elements = whole.size() == 0 ? SharedBytes{} : elements_of(member, items, layout.item_size);
    columns.emplace_back(member.name, is_text(member.dtype)
                                          ? decode_texts(member, whole, elements.bytes)
                                          : Column::stacked({member.dtype, whole, elements.bytes, elements.owner}));
  }
  return columns;
}

ByteBuffer transpose_rows(const ArrayLayout& layout, std::span<const std::byte> array, std::int64_t first,
                          std::int64_t count) {
  const std::uint64_t item = layout.item_size;
  const Shape row = layout.shape.unstacked();
  const std::uint64_t row_bytes = bytes_of_items(row, item);
  ByteBuffer out;
  std::byte* to = out.extend(count * row_bytes).data();
  if (out.size() == 0) return out;

  // Walks a row's items in C order, and keeps each one's place in the file.
  std::vector<Axis> axes;
  std::uint64_t stride = layout.shape[0] * item;
  for (const std::int64_t dim : row) axes.push_back({dim, std::exchange(stride, stride * dim)});
  std::vector<std::int64_t> index(axes.size());
  std::uint64_t from = first * item;
  for (std::uint64_t at = 0; at < row_bytes; at += item) {
    copy_strided(&array[from], item, to + at, row_bytes, count, item);
    for (std::size_t axis = axes.size(); axis-- > 0;) {
      from += axes[axis].stride;
      if (++index[axis] < axes[axis].count) break;
      from -= axes[axis].stride * std::exchange(index[axis], 0);
    }
  }
  return out;
}

}  // namespace stoker
