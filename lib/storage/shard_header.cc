#include "lib/storage/shard_header.h"

#include <algorithm>
#include <set>

#include "lib/storage/header_codec.h"
#include "lib/storage/mapping.h"
#include "stoker/limits.h"

namespace stoker {
namespace {

constexpr std::uint64_t kMaxFrameSize = 1 << 20;

void encode_extent(const Extent& extent, format::Extent& out) {
  out.set_offset(extent.offset);
  out.set_size(extent.size);
}

Extent decode_extent(const format::Extent& extent) { return {extent.offset(), extent.size()}; }

bool is_product(std::uint64_t product, std::uint64_t a, std::uint64_t b) {
  std::uint64_t expected = 0;
  return !__builtin_mul_overflow(a, b, &expected) && product == expected;
}

bool is_consistent(const ColumnHeader& column, const ShardHeader& shard) {
  for (const Extent& extent : {column.data, column.index, column.dictionary}) {
    if (extent.offset > shard.body_end || extent.size > shard.body_end - extent.offset) return false;
    if (extent.offset % kColumnAlignment != 0 || (extent.size > 0 && extent.offset < kPreambleSize)) return false;
  }
  const auto bits = static_cast<std::uint32_t>(dtype_info(column.field.dtype).bits);
  if (column.planes != 1 && (column.planes < 2 || column.planes != bits / 8)) return false;
  if (column.frame_size > kMaxFrameSize || column.frame_size % column.planes != 0) return false;
  if (!column.compressed() && (column.planes != 1 || column.dictionary.size != 0)) return false;
  if (!column.needs_index()) {
    return column.index_width == 0 && column.index.size == 0 &&
           is_product(column.data.size, shard.entry.rows, byte_size(column.field.dtype, column.field.shape));
  }
  return (column.index_width == 4 || column.index_width == 8) &&
         is_product(column.index.size, shard.entry.rows, column.record_entries() * column.index_width);
}

ColumnHeader decode_column(const std::filesystem::path& path, const format::Column& column) {
  return {.field = decode_field(path, column.field()),
          .data = decode_extent(column.data()),
          .index = decode_extent(column.index()),
          .index_width = column.index_width(),
          .frame_size = column.zstd().frame_size(),
          .planes = column.has_zstd() ? column.zstd().planes() : 1,
          .dictionary = decode_extent(column.zstd().dictionary()),
          .value_bytes = column.value_bytes(),
          .digest = column.digest()};
}

}  // namespace

std::size_t ColumnHeader::record_entries() const {
  return 1 + std::ranges::count(field.shape, kFree) + (compressed() && is_text(field.dtype) ? 1 : 0);
}

std::string ColumnHeader::encoding() const {
  if (!compressed()) return "plain";
  return message("zstd", planes > 1 ? "+planes" : "", dictionary.size > 0 ? "+dictionary" : "");
}

Extent page_extent(std::uint64_t page, std::uint64_t body_end) {
  const std::uint64_t first = std::max<std::uint64_t>(page * kPageSize, kPreambleSize);
  return {first, std::min((page + 1) * kPageSize, body_end) - first};
}

std::string encode_shard_header(const std::filesystem::path& path, const ShardHeader& header) {
  format::Shard shard;
  shard.set_rows(header.entry.rows);
  shard.set_body_end(header.body_end);
  shard.set_page_salt(header.page_salt);
  for (const ColumnHeader& column : header.columns) {
    format::Column& out = *shard.add_columns();
    encode_field(column.field, *out.mutable_field());
    encode_extent(column.data, *out.mutable_data());
    if (column.needs_index()) encode_extent(column.index, *out.mutable_index());
    out.set_index_width(column.index_width);
    if (column.compressed()) {
      out.mutable_zstd()->set_frame_size(column.frame_size);
      out.mutable_zstd()->set_planes(column.planes);
      encode_extent(column.dictionary, *out.mutable_zstd()->mutable_dictionary());
    }
    out.set_value_bytes(column.value_bytes);
    out.set_digest(column.digest);
  }
  return serialize_header(path, shard);
}

ShardHeader read_shard_header(const std::filesystem::path& path, std::span<const std::byte> file) {
  const Preamble preamble = decode_preamble(kShardMagic, path, file, file.size());
  const auto bytes = file.subspan(preamble.header_offset);
  if (bytes.size() > kPageSize) will_need(bytes);
  const auto shard = parse_header<format::Shard>(path, preamble, bytes, format::Shard::kColumnsFieldNumber);

  ShardHeader header{{static_cast<std::int64_t>(shard.rows()), file.size(), preamble.header_hash},
                     shard.body_end(),
                     shard.page_salt(),
                     {}};
  if (shard.rows() == 0 || shard.rows() > kMaxRows || header.body_end < kPreambleSize ||
      header.body_end > file.size() ||
      header.body_end + header.pages() * sizeof(std::uint64_t) != preamble.header_offset) {
    fail_damaged(path, "the header does not fit the file");
  }
  std::set<std::string_view> names;
  for (const format::Column& column : shard.columns()) {
    header.columns.push_back(decode_column(path, column));
    if (!names.insert(column.field().name()).second || !is_consistent(header.columns.back(), header)) {
      fail_damaged(path, message("field ", in_quotes(column.field().name()), ": the header does not fit the file"));
    }
  }
  return header;
}

}  // namespace stoker
