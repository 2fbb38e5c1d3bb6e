#include "lib/storage/shard_writer.h"

#include <algorithm>
#include <array>
#include <vector>

#include "lib/storage/column_encoder.h"
#include "lib/storage/preamble.h"
#include "lib/tensor/bits.h"
#include "lib/tensor/huge_page.h"
#include "lib/tensor/shared_bytes.h"
#include "stoker/interrupt.h"

namespace stoker {
namespace {

using Pieces = std::vector<std::span<const std::byte>>;

// Whole, aligned huge pages, which the kernel can then cache and map as such.
constexpr std::uint64_t kStripeSize = kHugePageSize;
// From this size on an extent starts on a page, so that it shares none, and rows of 4 KiB take one each.
constexpr std::uint64_t kPageAlignedFrom = 64 << 10;
constexpr std::array<std::byte, kPageSize> kZeros{};

// The start of the file, as pieces of memory that lie elsewhere.
class Body {
 public:
  Body() { add_piece(std::span(kZeros).first(kPreambleSize)); }

  std::uint64_t size() const { return starts_.back(); }

  Extent add(const Pieces& pieces) {
    std::uint64_t total = 0;
    for (const auto piece : pieces) total += piece.size();
    if (total == 0) return {};
    align(total >= kPageAlignedFrom ? kPageSize : kColumnAlignment);
    for (const auto piece : pieces) add_piece(piece);
    return {size() - total, total};
  }

  void align(std::uint64_t alignment) { add_piece(std::span(kZeros).first(round_up(size(), alignment) - size())); }

  void append_to(ByteBuffer& out, Extent extent) const {
    for (auto i = std::ranges::upper_bound(starts_, extent.offset) - starts_.begin() - 1; extent.size > 0; ++i) {
      const auto rest = pieces_[i].subspan(extent.offset - starts_[i]);
      const std::uint64_t size = std::min(rest.size(), extent.size);
      out.append(rest.first(size));
      extent = {extent.offset + size, extent.size - size};
    }
  }

 private:
  void add_piece(std::span<const std::byte> piece) {
    pieces_.push_back(piece);
    starts_.push_back(size() + piece.size());
  }

  Pieces pieces_;
  std::vector<std::uint64_t> starts_{0};
};

void write_stripe(const File& file, const Body& body, std::uint64_t start, std::span<std::uint64_t> checksums) {
  const Extent stripe{start, std::min(kStripeSize, body.size() - start)};
  // What is hashed must be what is written, even if another thread of the caller's changes borrowed bytes meanwhile.
  thread_local ByteBuffer copy;
  copy.truncate(0);
  for (std::uint64_t page = start / kPageSize; page * kPageSize < stripe.end(); ++page) {
    const Extent covered = page_extent(page, body.size());
    body.append_to(copy, {page * kPageSize, covered.end() - page * kPageSize});
    checksums[page] = hash64(copy.bytes().last(covered.size));
  }
  file.write(start, copy.bytes());
  if (stripe.size == kStripeSize) file.start_sync(start, stripe.size);
}

// Gives each column's header its extents.
Body lay_out(const Columns& columns, std::vector<std::optional<EncodedColumn>>& encoded, ShardHeader& header) {
  Body body;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (!encoded[i]) continue;
    EncodedColumn& column = *encoded[i];
    Pieces data;
    for (const ByteBuffer& piece : column.compressed) data.push_back(piece.bytes());
    if (!column.header.compressed()) data.push_back(columns[i].second.bytes());
    column.header.index = body.add({column.index.bytes()});
    column.header.dictionary = body.add({column.dictionary.bytes()});
    column.header.data = body.add(data);
    header.columns.push_back(column.header);
  }
  body.align(kColumnAlignment);
  header.body_end = body.size();
  return body;
}

}  // namespace

ShardHeader write_shard(const CreateFile& create, std::int64_t rows, const Columns& columns,
                        const WriterOptions& options, const Helpers& helpers) {
  std::vector<std::optional<EncodedColumn>> encoded(columns.size());
  helpers.for_each(columns.size(), [&](std::size_t i) {
    const auto& [name, column] = columns[i];
    if (column.size() == column.absent_count()) return;
    const auto chosen = options.compress_fields.find(name);
    encoded[i] = encode_column(name, column,
                               chosen != options.compress_fields.end() ? chosen->second : options.compress, helpers);
  });
  ShardHeader header;
  header.entry.rows = rows;
  const Body body = lay_out(columns, encoded, header);

  const File file = create();
  std::vector<std::uint64_t> checksums(header.pages());
  helpers.for_each(divide_up(body.size(), kStripeSize),
                   [&](std::size_t stripe) { write_stripe(file, body, stripe * kStripeSize, checksums); });
  // The salt ties the checksums to this header, so that no other shard's pages can pass for its own.
  const auto table = std::as_bytes(std::span(checksums));
  header.page_salt = hash64(table);
  for (std::uint64_t& checksum : checksums) checksum += header.page_salt;

  const std::string bytes = encode_shard_header(file.path(), header);
  const Preamble preamble{body.size() + table.size(), bytes.size(), hash128(bytes_of(bytes))};
  file.write(body.size(), table);
  file.write(preamble.header_offset, bytes_of(bytes));
  file.write(0, encode_preamble(kShardMagic, preamble));
  file.sync();
  header.entry = {rows, preamble.header_offset + preamble.header_size, preamble.header_hash};
  return header;
}

void write_copy(const File& file, std::span<const std::byte> bytes) {
  for (std::uint64_t start = 0; start < bytes.size(); start += kStripeSize) {
    const auto stripe = bytes.subspan(start, std::min(kStripeSize, bytes.size() - start));
    file.write(start, stripe);
    file.start_sync(start, stripe.size());
    poll_interrupt();
  }
  file.sync();
}

}  // namespace stoker
