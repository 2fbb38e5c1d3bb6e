#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "datasets/io/stream.h"
#include "stoker/column.h"

// Arrays of fixed-size items, as NumPy, IDX and CIFAR files hold them.
namespace stoker {

struct Axis {
  std::int64_t count = 0;
  std::uint64_t stride = 0;  // In bytes.
};

// One field of an item. An array of plain numbers has one, without a name.
struct Member {
  std::string name{};
  DType dtype{};           // A string lies in the file as UTF-32.
  std::uint64_t size = 0;  // Of one element.
  bool big_endian = false;
  bool zero_padded = false;  // Whether zeros at the end of a text are no part of it.
  std::uint64_t offset = 0;
  std::vector<Axis> axes{};  // Within the item, if the member is an array.
};

struct ArrayLayout {
  Shape shape;  // The first dimension is kFree if the items go on to the end of the file.
  std::vector<Member> members;
  std::uint64_t item_size = 0;
  bool fortran_order = false;
};

// The bytes of so many items. Throws past any size that a file can have.
std::uint64_t bytes_of_items(const Shape& shape, std::uint64_t item_size);

// Splits items in C order into a column for each member. The first dimension of `shape` counts the rows.
Columns decode_items(const ArrayLayout& layout, const Shape& shape, const SharedBytes& items);

// Copies rows of an array in Fortran order into C order.
ByteBuffer transpose_rows(const ArrayLayout& layout, std::span<const std::byte> array, std::int64_t first,
                          std::int64_t count);

}  // namespace stoker
