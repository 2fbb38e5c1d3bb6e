#include "lib/storage/shard_column.h"

#include <algorithm>
#include <tuple>

#include "lib/storage/mapping.h"
#include "lib/storage/preamble.h"
#include "lib/storage/value_codec.h"
#include "lib/tensor/bits.h"
#include "lib/tensor/message.h"
#include "lib/tensor/prefetch.h"
#include "stoker/limits.h"

namespace stoker {

ShardColumn::ShardColumn(const Home& home, const ColumnHeader& header)
    : home_(home),
      header_(header),
      data_(home.file.data() + header.data.offset),
      indexed_(header.needs_index()),
      stride_(indexed_ ? 0 : byte_size(header.field.dtype, header.field.shape)),
      bits_(dtype_info(header.field.dtype).bits),
      record_size_(header.record_entries() * header.index_width),
      checked_up_to_(header.data.offset / kPageSize) {}

// The codec knows only the cause of a failure.
template <typename Read>
auto ShardColumn::naming_row(std::int64_t row, const Read& read) const {
  try {
    return read();
  } catch (const Error& error) {
    fail_row(row, error.what());
  }
}

Extent ShardColumn::records_of(std::int64_t row) const {
  const std::uint64_t first = row == 0 ? 0 : row - 1;  // A value starts where the one before it ends.
  return {header_.index.offset + first * record_size_, (row + 1 - first) * record_size_};
}

std::uint64_t ShardColumn::entry(std::int64_t row, std::size_t index) const {
  return header_.index_width == 4 ? load<std::uint32_t>(record(row) + 4 * index)
                                  : load<std::uint64_t>(record(row) + 8 * index);
}

Cell ShardColumn::locate_by_index(std::int64_t row, std::int64_t* dims) const {
  const Shape& shape = header_.field.shape;
  if (!indexed_) {
    std::ranges::copy(shape, dims);
    return cell_at(row, {row * stride_, stride_});
  }
  check_extent(row, records_of(row));
  const std::uint64_t first = row == 0 ? 0 : entry(row - 1, 0) / 2;
  const std::uint64_t end = entry(row, 0) / 2;
  const bool absent = entry(row, 0) % 2 != 0;
  if (first > end || end > header_.data.size || (absent && !header_.field.optional)) fail_row(row, kBadIndex);
  if (absent) return {};

  std::size_t next_entry = 1;
  std::int64_t product = 1;  // Of the dimensions that are not 0.
  bool empty = false;
  for (std::int64_t dim : shape) {
    if (dim == kFree) dim = static_cast<std::int64_t>(entry(row, next_entry++));
    if (dim < 0 || (dim > 0 && __builtin_mul_overflow(product, dim, &product))) fail_row(row, kBadIndex);
    if (dims != nullptr) *dims++ = dim;
    empty = empty || dim == 0;
  }
  const std::uint64_t count = empty ? 0 : product;
  const std::uint64_t stored = end - first;
  const std::uint64_t text_size = bits_ == 0 && header_.compressed() ? entry(row, next_entry) : stored;
  const std::uint64_t size = bits_ == 0 ? text_size : (count * bits_ + 7) / 8;
  const bool fits_count = bits_ != 0 || (count == 0 ? size == 0 : count - 1 <= size / sizeof(std::uint64_t));
  const bool fits_stored =
      header_.compressed() ? ValueDecoder::is_plausible(header_.frame_size, stored, size) : size == stored;
  if (count > 2 * kMaxTensorBytes || size > kMaxTensorBytes || !fits_count || !fits_stored) fail_row(row, kBadIndex);
  return header_.compressed() && size > 0 ? Cell{data_ + first, size, this, row} : cell_at(row, {first, size});
}

bool ShardColumn::is_sound(std::int64_t row) const {
  if (indexed_ && !home_.pages.is_checked(records_of(row))) return false;
  try {
    const Cell cell = locate(row, nullptr);
    return cell.source == nullptr ||
           (home_.pages.is_checked(extent_of(stored_bytes(cell))) && home_.pages.is_checked(header_.dictionary));
  } catch (const Error&) {
    return false;
  }
}

void ShardColumn::check_around(const Cell& cell) const {
  constexpr std::uint64_t kGroup = 64 * kPageSize;  // One word of the bitmap.
  const Extent own = extent_of({cell.data, cell.size});
  if (home_.pages.is_checked(own)) return;
  const std::uint64_t first = std::max(own.offset / kGroup * kGroup, header_.data.offset);
  const std::uint64_t end = std::min(round_up(own.end(), kGroup), header_.data.end());
  if (is_cached({first, end - first})) std::ignore = home_.pages.check({first, end - first});
}

// One look at all of the data saves one for each part. It is trusted only briefly, since pages may be evicted.
bool ShardColumn::is_cached(Extent part) const {
  const auto look = [&](Extent extent) { return cached_share(home_.file.subspan(extent.offset, extent.size)) == 1; };
  const auto now = std::chrono::steady_clock::now();
  if (!looked_at_cache_.exchange(true) && look(header_.data)) all_cached_until_ = now + std::chrono::milliseconds(20);
  return now < all_cached_until_.load() || look(part);
}

void ShardColumn::copy(const Cell& cell, std::uint64_t offset, std::span<std::byte> out) const {
  if (!header_.compressed()) return copy_and_check({cell.data + offset, out.size(), this, cell.key}, out.data(), false);
  const ValueDecoder& codec = decoder(cell.key);
  const auto stored = stored_bytes(cell);
  // zstd reads a frame's streams backwards, and would wait for one cache line after another.
  prefetch(stored.data(), std::min(stored.size(), kPageSize));
  if (!all_checked_.load(std::memory_order_relaxed)) {
    check_data(cell.key, codec.table(stored, cell.size));
    check_data(cell.key, naming_row(cell.key, [&] { return codec.frames(stored, cell.size, offset, out.size()); }));
  }
  naming_row(cell.key, [&] { codec.decode(stored, cell.size, offset, out); });
}

void ShardColumn::will_need_tables() const {
  if (tables_asked_for_.load(std::memory_order_relaxed) || tables_asked_for_.exchange(true)) return;
  will_need(home_.file.subspan(header_.index.offset, header_.index.size));
  will_need(home_.pages.checksums_of(header_.index));
  will_need(home_.pages.checksums_of(header_.data));
}

void ShardColumn::list_ranges(const Cell& cell, std::uint64_t offset, std::uint64_t size, Ranges& ranges) const {
  if (!header_.compressed()) {
    ranges.push_back({{cell.data + offset, size}, this});
  } else if (size == cell.size) {
    ranges.push_back({stored_bytes(cell), this});
  } else {
    ranges.push_back({decoder(cell.key).frames(stored_bytes(cell), cell.size, offset, size), this});
  }
}

void ShardColumn::read_ahead(const Cell& cell) const {
  const auto stored = stored_bytes(cell);
  const Extent extent = extent_of(stored);
  if (home_.pages.is_checked(extent)) return;
  if (stored.size() > 2 * kPageSize) will_need(stored);

  // A reader that has used all of one block of pages and enters the next is going through in order.
  constexpr std::uint64_t kBlock = 64 * kPageSize;
  constexpr std::uint64_t kBlocksAhead = 8;
  const auto has_read = [&](std::uint64_t end, std::uint64_t size) {
    return end >= header_.data.offset + size && home_.pages.is_checked({end - size, size});
  };
  const bool enters_block = (extent.offset - 1) / kBlock != (extent.end() - 1) / kBlock;
  if (!enters_block || !has_read(extent.offset, kBlock)) return;
  const std::uint64_t end = std::min(extent.end() + kBlocksAhead * kBlock, header_.data.end());
  const std::uint64_t asked = has_read(extent.offset, 3 * kBlock) ? extent.offset + (kBlocksAhead - 1) * kBlock : 0;
  const std::uint64_t first = std::clamp(asked, extent.end(), end);
  will_need(home_.file.subspan(first, end - first));
}

Extent ShardColumn::extent_of(std::span<const std::byte> bytes) const {
  return {static_cast<std::uint64_t>(bytes.data() - home_.file.data()), bytes.size()};
}

std::span<const std::byte> ShardColumn::stored_bytes(const Cell& cell) const {
  return {cell.data, header_.compressed() ? data_ + entry(cell.key, 0) / 2 : cell.data + cell.size};
}

const ValueDecoder& ShardColumn::decoder(std::int64_t row) const {
  if (const ValueDecoder* existing = decoder_.get()) return *existing;
  const auto dictionary = home_.file.subspan(header_.dictionary.offset, header_.dictionary.size);
  will_need(dictionary);
  check_extent(row, header_.dictionary);
  return decoder_.offer(
      naming_row(row, [&] { return std::make_unique<ValueDecoder>(header_.frame_size, header_.planes, dictionary); }));
}

void ShardColumn::check_extent(std::int64_t row, Extent extent) const {
  if (!home_.pages.is_checked(extent) && !home_.pages.check(extent)) fail_row(row, "checksum mismatch");
}

void ShardColumn::check_data(std::int64_t row, std::span<const std::byte> bytes) const {
  check_extent(row, extent_of(bytes));
  is_all_checked();  // Once it is, locating a row need not look at the bitmap.
}

bool ShardColumn::is_all_checked() const {
  if (all_checked_.load(std::memory_order_relaxed)) return true;
  const std::uint64_t from = checked_up_to_.load(std::memory_order_relaxed);
  const std::uint64_t end = divide_up(header_.data.end(), kPageSize);
  const std::uint64_t reached = home_.pages.first_unchecked(from, end);
  if (reached != from) checked_up_to_.store(reached, std::memory_order_relaxed);
  if (reached == end) all_checked_.store(true, std::memory_order_relaxed);
  return reached == end;
}

void ShardColumn::fail_row(std::int64_t row, std::string_view cause) const {
  fail_damaged(home_.path,
               message("field ", in_quotes(header_.field.name), ", row ", home_.first_row + row, ": ", cause));
}

}  // namespace stoker
