#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string_view>

#include "lib/storage/cell.h"
#include "lib/storage/page_checker.h"
#include "lib/storage/shard_header.h"
#include "lib/storage/value_codec.h"
#include "lib/tensor/prefetch.h"
#include "lib/tensor/write_once.h"

namespace stoker {

inline constexpr std::string_view kBadIndex = "the index does not fit the data";

// One field of a mapped shard: the one place that turns a row into a range of bytes.
// Rows count from the shard's first. Safe to use from any thread.
class ShardColumn final : public CellSource {
 public:
  // What a shard's columns share. It outlives them.
  struct Home {
    std::filesystem::path path;
    std::int64_t first_row;  // In the dataset, for messages.
    std::span<const std::byte> file;
    PageChecker pages;
  };

  ShardColumn(const Home& home, const ColumnHeader& header);
  ShardColumn(const ShardColumn&) = delete;
  ShardColumn& operator=(const ShardColumn&) = delete;

  const Home& home() const { return home_; }
  const ColumnHeader& header() const { return header_; }
  // Where mapped bytes lie in the file.
  Extent extent_of(std::span<const std::byte> bytes) const;

  // Starts reading the index and the checksums from the disk, the first time it is called.
  void will_need_tables() const;
  // Starts fetching what `locate` will read.
  void prefetch_record(std::int64_t row) const {
    if (!indexed_) return;
    prefetch(record(row));
    prefetch(record(row) - record_size_ * (row > 0 ? 1 : 0));
  }
  // Writes the value's dimensions to `dims`, unless that is null.
  Cell locate(std::int64_t row, std::int64_t* dims) const {
    if (indexed_ || dims != nullptr) return locate_by_index(row, dims);
    return cell_at(row, {row * stride_, stride_});
  }
  // The rows as one cell, if they are plain and of one size. Its errors name the first of them.
  Cell locate_run(std::int64_t first, std::int64_t count) const {
    return indexed_ ? Cell{} : cell_at(first, {first * stride_, count * stride_});
  }
  // The rows end to end, if they are plain, of one size, and have all been checked. Otherwise null.
  const std::byte* checked_array() const { return !indexed_ && is_all_checked() ? data_ : nullptr; }
  // Whether all that the row needs has been checked and found sound. Never throws.
  bool is_sound(std::int64_t row) const;

  bool is_in_place() const override { return !header_.compressed(); }
  void check(const Cell& cell) const override { check_data(cell.key, {cell.data, cell.size}); }
  void check_around(const Cell& cell) const override;
  void copy(const Cell& cell, std::uint64_t offset, std::span<std::byte> out) const override;
  void list_ranges(const Cell& cell, std::uint64_t offset, std::uint64_t size, Ranges& ranges) const override;
  void read_ahead(const Cell& cell) const override;

 private:
  // `stored` counts from the start of the data.
  Cell cell_at(std::int64_t row, Extent stored) const {
    const bool checked = all_checked_.load(std::memory_order_relaxed) ||
                         home_.pages.is_checked({header_.data.offset + stored.offset, stored.size});
    if (!checked) home_.pages.prefetch_checksum((header_.data.offset + stored.offset) / kPageSize);
    return {data_ + stored.offset, stored.size, checked ? nullptr : this, row};
  }
  Cell locate_by_index(std::int64_t row, std::int64_t* dims) const;
  const std::byte* record(std::int64_t row) const {
    return home_.file.data() + header_.index.offset + row * record_size_;
  }
  Extent records_of(std::int64_t row) const;
  std::uint64_t entry(std::int64_t row, std::size_t index) const;
  bool is_all_checked() const;
  bool is_cached(Extent part) const;
  std::span<const std::byte> stored_bytes(const Cell& cell) const;
  const ValueDecoder& decoder(std::int64_t row) const;
  void check_extent(std::int64_t row, Extent extent) const;
  void check_data(std::int64_t row, std::span<const std::byte> bytes) const;
  template <typename Read>
  auto naming_row(std::int64_t row, const Read& read) const;
  [[noreturn]] void fail_row(std::int64_t row, std::string_view cause) const;

  const Home& home_;
  const ColumnHeader& header_;
  const std::byte* data_;
  bool indexed_;
  std::uint64_t stride_;
  std::uint64_t bits_;
  std::uint64_t record_size_;
  mutable std::atomic<bool> all_checked_{false};
  mutable std::atomic<bool> tables_asked_for_{false};
  mutable std::atomic<bool> looked_at_cache_{false};
  mutable std::atomic<std::chrono::steady_clock::time_point> all_cached_until_{};
  mutable std::atomic<std::uint64_t> checked_up_to_;  // A page.
  WriteOnce<ValueDecoder> decoder_;
};

}  // namespace stoker
