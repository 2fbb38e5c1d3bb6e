#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "datasets/array/utf32.h"
#include "datasets/format/blocks.h"
#include "datasets/format/context.h"
#include "datasets/io/archive_writer.h"
#include "datasets/numpy/header.h"
#include "datasets/numpy/numpy.h"

namespace stoker {
namespace {

// A text as NumPy holds it, before the zeros that pad it.
std::string stored_text(DType dtype, std::string_view text) {
  if (dtype == DType::bytes) return std::string(text);
  const std::u32string units = utf8_to_utf32(text);
  return std::string(as_text(std::as_bytes(std::span(units))));
}

void check_value(const Tensor& value, const Shape& shape) {
  constexpr std::string_view kAdvice = ". Leave it out with --fields, or export to JSON Lines or TFRecord.";
  if (!value.defined()) fail(ErrorCode::mismatch, "it has no value, and a NumPy array has no gaps", kAdvice);
  if (value.shape() != shape) {
    fail(ErrorCode::mismatch, "its shape is ", value.shape(), " after ", shape, ", and a NumPy array has one", kAdvice);
  }
  for (std::int64_t i = 0; is_text(value.dtype()) && i < value.size(); ++i) {
    if (value.text(i).ends_with('\0')) fail(ErrorCode::mismatch, "NumPy would drop the zero at its end", kAdvice);
  }
}

// The field as a member of an item. It reads the rows where the schema does not settle the size.
Member measure(const Dataset& dataset, const Field& field) {
  if (!numpy_has(field.dtype)) {
    fail(ErrorCode::unsupported, "field ", in_quotes(field.name), ": NumPy files cannot hold ", field.dtype,
         ". Export to safetensors, or pack the dataset again with --cast.");
  }
  Member member{field.name, field.dtype, dtype_info(field.dtype).bits / std::uint64_t{8}};
  if (is_text(field.dtype)) member.size = field.dtype == DType::string ? sizeof(char32_t) : 1;
  Shape shape = field.shape;
  const auto measure_block = [&](const Columns& block, std::int64_t first) {
    const Column& column = block.front().second;
    for (std::int64_t row = 0; row < column.size(); ++row) {
      const Tensor value = column[row];
      if (first + row == 0) shape = value.shape();
      in_context([&] { check_value(value, shape); }, "field ", Quoted{field.name}, ", row ", first + row);
      for (std::int64_t i = 0; is_text(field.dtype) && i < value.size(); ++i) {
        member.size = std::max(member.size, stored_text(field.dtype, value.text(i)).size());
      }
    }
  };
  if (is_text(field.dtype) || field.optional || !shape.is_fixed()) {
    for_each_block(dataset.select({field.name}), measure_block);
  }
  for (const std::int64_t dim : shape) member.axes.push_back({std::max<std::int64_t>(dim, 0)});
  return member;
}

// A plain array for one field, and a structured one for several.
ArrayLayout layout_of(const Dataset& dataset, bool one_row) {
  if (dataset.schema().empty()) fail(ErrorCode::mismatch, "the dataset has no fields");
  ArrayLayout layout{.shape = one_row ? Shape{} : Shape{dataset.size()}};
  for (const Field& field : dataset.schema()) layout.members.push_back(measure(dataset, field));
  if (layout.members.size() == 1) {
    Member& only = layout.members.front();
    for (const Axis& axis : only.axes) layout.shape.push_back(axis.count);
    only.name.clear();
    layout.item_size = only.size;
  }
  return layout;
}

void append_value(const Member& member, const Column& column, std::int64_t row, ByteBuffer& out) {
  if (!is_text(member.dtype)) return out.append(column.bytes(row));
  const Tensor value = column[row];
  for (std::int64_t i = 0; i < value.size(); ++i) {
    std::string text = stored_text(member.dtype, value.text(i));
    text.resize(member.size);
    out.append(bytes_of(text));
  }
}

void write_items(const Dataset& dataset, const std::vector<Member>& members, Output& output,
                 const std::function<void(double)>& advance) {
  ByteBuffer items;
  for_each_block(dataset, [&](const Columns& block, std::int64_t first) {
    advance(share_of(first, dataset.size()));
    if (members.size() == 1 && !is_text(members.front().dtype)) return output.write(block.front().second.bytes());
    for (std::int64_t row = 0; row < row_count(block); ++row) {
      for (std::size_t i = 0; i < members.size(); ++i) append_value(members[i], block[i].second, row, items);
      if (items.size() < kChunkBytes && row + 1 < row_count(block)) continue;
      output.write(items.bytes());
      items.truncate(0);
    }
  });
}

// Unpacking the archive must not write outside the folder, nor may a name be read as another.
void check_member_name(const std::string& name) {
  const std::filesystem::path path(name);
  if (path.is_absolute() || std::find(path.begin(), path.end(), "..") != path.end() ||
      name.find_first_of(std::string_view("\\\0", 2)) != std::string::npos) {
    fail(ErrorCode::invalid_argument, "field ", in_quotes(name), ": this name is not safe for a member of an archive");
  }
}

}  // namespace

void write_npy(const Dataset& dataset, Destination& destination) {
  const ArrayLayout layout = layout_of(dataset, destination.options().one_row);
  destination.file().write_text(npy_header(layout));
  write_items(dataset, layout.members, destination.file(), [&](double share) { destination.advance(share); });
}

void write_npz(const Dataset& dataset, Destination& destination) {
  const Schema& schema = dataset.schema();
  const std::unique_ptr<ArchiveWriter> archive = ArchiveWriter::zip(destination.file());
  for (std::size_t index = 0; index < schema.size(); ++index) {
    check_member_name(schema[index].name);
    const Dataset field = dataset.select({schema[index].name});
    const ArrayLayout layout = layout_of(field, destination.options().one_row);
    const std::string header = npy_header(layout);
    archive->start_member(schema[index].name + ".npy", header.size() + bytes_of_items(layout.shape, layout.item_size));
    archive->write_text(header);
    write_items(field, layout.members, *archive, [&](double share) {
      destination.advance(share_of(index, schema.size()) + share * share_of(1, schema.size()));
    });
  }
  archive->finish();
}

}  // namespace stoker
