#include "stoker/writer.h"

#include <algorithm>
#include <charconv>

#include "lib/storage/metadata_guard.h"
#include "lib/storage/row_chunks.h"
#include "lib/storage/schema_guard.h"
#include "lib/storage/shard_queue.h"
#include "lib/storage/transaction.h"
#include "lib/tensor/message.h"
#include "lib/tensor/value_layout.h"
#include "stoker/interrupt.h"
#include "stoker/limits.h"

namespace stoker {
namespace {

// Any value may come to need this much for its place in an index, so it bounds the rows in a shard too.
constexpr std::uint64_t kIndexBytes = 16;

WriterOptions checked(WriterOptions options) {
  if (options.shard_size == 0) fail(ErrorCode::invalid_argument, "shard_size must be at least 1");
  const auto check_level = [](const Compression& compression) {
    Compression::parse(message("zstd:", compression.level));
  };
  check_level(options.compress);
  for (const auto& [name, compression] : options.compress_fields) check_level(compression);
  return options;
}

bool is_array(const Column& column) {
  return column.uniform() && column.typed() && slices_are_rows(column.dtype(), column.shape()) &&
         column.shape().rank() < kMaxRank;
}

// Some rows of an array, which still owns their bytes.
Column borrow(const Column& array, std::int64_t first, std::int64_t end) {
  const auto bytes = array.bytes().subspan(array.offset(first), array.offset(end) - array.offset(first));
  return Column::stacked(Tensor(array.dtype(), array.shape().stacked(end - first), bytes));
}

}  // namespace

class Writer::Impl {
 public:
  Impl(const std::filesystem::path& path, WriterOptions options)
      : options_(checked(std::move(options))),
        transaction_(path, options_.mode),
        manifest_(transaction_.base()),
        guard_(folder(), manifest_.schema, options_.schema),
        metadata_(folder(), manifest_),
        rows_(manifest_.rows),
        queue_(options_) {
    if (options_.schema) {
      manifest_.widen_schema(folder(), *options_.schema, 0);
      check_compressed_fields();
    }
    for (const auto& [name, value] : options_.metadata) metadata_.set(std::nullopt, name, value);
  }

  const std::filesystem::path& folder() const { return transaction_.folder(); }
  const Manifest& manifest() const { return manifest_; }
  MetadataGuard& metadata() {
    check_open();
    return metadata_;
  }
  std::int64_t rows() const { return rows_; }
  bool inherited() const { return generation_ != process_generation(); }

  void check_open() const {
    if (inherited()) fail(ErrorCode::invalid_argument, folder(), ": a writer cannot be used in a forked child");
    if (closed_) fail(ErrorCode::invalid_argument, folder(), ": the writer has committed or failed, and takes no more");
  }

  template <typename Entries>
  void append_row(const Entries& entries) {
    check_open();
    row_.clear();
    std::uint64_t bytes = 0;
    for (const auto& [name, value] : entries) {
      row_.emplace_back(name, &value);
      bytes += value.bytes().size();
    }
    const SchemaGuard::Places& places = guard_.admit(rows_, row_);
    change([&] {
      if (!fits(1, bytes)) end_shard();
      for (std::size_t i = 0; i < places.size(); ++i) {
        if (places[i]) column(*places[i]).push_back(*row_[i].second);
      }
      count(1, bytes);
    });
  }

  // If no rows follow these, their last shard is whole too.
  void append_columns(const Columns& columns, bool are_last) {
    check_open();
    const std::int64_t rows = columns.empty() ? 0 : columns.front().second.size();
    const SchemaGuard::Places& places = guard_.admit(rows_, rows, columns);
    const auto bytes = [&](std::int64_t first, std::int64_t end) {
      std::uint64_t total = 0;
      for (const auto& [name, values] : columns) total += values.offset(end) - values.offset(first);
      return total;
    };
    const bool all_arrays = std::ranges::all_of(columns, [](const auto& entry) { return is_array(entry.second); });
    change([&] {
      bool borrowed = false;
      for (std::int64_t first = 0, end = 0; first < rows; first = end) {
        if (!fits(1, bytes(first, first + 1))) end_shard();
        end = longest_run(first + 1, rows, [&](std::int64_t row) { return fits(row - first, bytes(first, row)); });
        // A whole shard is written straight from the caller's memory.
        const bool borrows = all_arrays && filling_rows_ == 0 && (end < rows || are_last);
        for (std::size_t i = 0; i < places.size(); ++i) {
          if (!places[i]) continue;
          if (borrows) {
            column(*places[i]) = borrow(columns[i].second, first, end);
          } else {
            column(*places[i]).append(columns[i].second, first, end - first);
          }
        }
        count(end - first, bytes(first, end));
        borrowed = borrowed || borrows;
      }
      if (are_last) end_shard();
      if (borrowed) finish_queue();
    });
  }

  void commit() {
    check_open();
    if (rows_ > 0) check_compressed_fields();
    change([&] {
      end_shard();
      finish_queue();
      filling_ = {};
      poll_interrupt();
      manifest_.record_commit();
      transaction_.commit(manifest_);
    });
    closed_ = true;
  }

 private:
  void check_compressed_fields() const {
    for (const auto& [name, compression] : options_.compress_fields) {
      if (manifest_.schema.find(name)) continue;
      fail(ErrorCode::not_found, folder(), ": cannot compress ", in_quotes(name), ": no such field in ",
           manifest_.schema);
    }
  }

  // A failure halfway leaves rows half added, so it closes the writer, and frees the folder for another try.
  template <typename Change>
  void change(const Change& apply) {
    closed_ = true;
    try {
      apply();
    } catch (...) {
      queue_.cancel();  // It may be reading the caller's memory.
      transaction_.finish();
      throw;
    }
    closed_ = false;
  }

  void finish_queue() {
    while (queue_.size() > 0) manifest_.add_shard(queue_.pop().header);
  }

  bool fits(std::int64_t rows, std::uint64_t bytes) const {
    const std::uint64_t most_rows =
        options_.shard_size / (kIndexBytes * std::max<std::size_t>(manifest_.schema.size(), 1));
    return filling_bytes_ + bytes <= options_.shard_size &&
           static_cast<std::uint64_t>(filling_rows_ + rows) <= most_rows;
  }

  // The shard's column for a field, with the rows that lacked it filled in.
  Column& column(std::size_t field) {
    while (filling_.size() <= field) filling_.emplace_back(manifest_.schema[filling_.size()].name, Column());
    Column& values = filling_[field].second;
    values.push_absent(filling_rows_ - values.size());
    return values;
  }

  void count(std::int64_t rows, std::uint64_t bytes) {
    rows_ += rows;
    filling_rows_ += rows;
    filling_bytes_ += bytes;
  }

  void end_shard() {
    if (filling_rows_ == 0) return;
    for (std::size_t field = 0; field < filling_.size(); ++field) {
      if (filling_[field].second.size() > 0) column(field);
    }
    const std::size_t ordinal = manifest_.shards.size() + queue_.size();
    queue_.push([this, ordinal] { return transaction_.create_shard(ordinal); }, std::exchange(filling_rows_, 0),
                std::exchange(filling_, {}), std::exchange(filling_bytes_, 0));
    while (queue_.size() > 0 && queue_.full()) {
      ShardQueue::Written written = queue_.pop();
      manifest_.add_shard(written.header);
      filling_ = std::move(written.columns);
    }
    for (auto& [name, values] : filling_) values.clear();
    poll_interrupt();
  }

  WriterOptions options_;
  std::uint64_t generation_ = process_generation();
  Transaction transaction_;
  Manifest manifest_;
  SchemaGuard guard_;
  MetadataGuard metadata_;
  SchemaGuard::Row row_;
  std::int64_t rows_;
  bool closed_ = false;

  Columns filling_;
  std::int64_t filling_rows_ = 0;
  std::uint64_t filling_bytes_ = 0;
  ShardQueue queue_;  // Last, so that it stops writing before the transaction clears up.
};

void Writer::Discard::operator()(Impl* impl) const {
  if (!impl->inherited()) delete impl;  // A forked child would wait for threads that it does not have.
}

Writer::Writer(const std::filesystem::path& path, WriterOptions options) : impl_(new Impl(path, std::move(options))) {}

Writer::Impl& Writer::impl() const {
  if (!impl_) fail(ErrorCode::invalid_argument, "the writer has been moved from");
  return *impl_;
}

void Writer::append(const TensorMap& row) { impl().append_row(row); }

void Writer::append_row(const std::vector<std::pair<std::string, Tensor>>& row) { impl().append_row(row); }

void Writer::append_examples(const std::vector<std::pair<std::string, TensorExampleVector>>& fields) {
  const std::size_t rows = fields.empty() ? 0 : fields.front().second.size();
  std::vector<std::pair<std::string, Tensor>> row;
  for (const auto& [name, examples] : fields) {
    if (examples.size() != rows) {
      fail(ErrorCode::mismatch, impl().folder(), ": field ", in_quotes(name), " has ", examples.size(),
           " rows, but field ", in_quotes(fields.front().first), " has ", rows);
    }
    row.emplace_back(name, Tensor());
  }
  for (std::size_t i = 0; i < rows; ++i) {
    for (std::size_t field = 0; field < fields.size(); ++field) row[field].second = fields[field].second[i].data;
    append_row(row);
  }
}

void Writer::append_columns(const Columns& columns) { impl().append_columns(columns, false); }

void Writer::set_metadata(const std::string& name, std::string value) {
  impl().metadata().set(std::nullopt, name, std::move(value));
}

void Writer::set_field_metadata(std::string_view field, const std::string& name, std::string value) {
  impl().metadata().set(std::string(field), name, std::move(value));
}

void Writer::adopt_metadata(const Metadata& metadata, const std::map<std::string, Metadata>& of_fields,
                            const std::function<void()>& append_rows) {
  MetadataGuard& guard = impl().metadata();
  if (append_rows) guard.note_rows(size());
  guard.check(std::nullopt, metadata);
  for (const auto& [field, entries] : of_fields) guard.check(field, entries);
  if (append_rows) append_rows();
  guard.adopt(std::nullopt, metadata);
  for (const auto& [field, entries] : of_fields) guard.adopt(field, entries);
  guard.note_rows(size());
}

std::int64_t Writer::size() const { return impl().rows(); }

const Schema& Writer::schema() const { return impl().manifest().schema; }

const Metadata& Writer::metadata() const { return impl().manifest().metadata; }

void Writer::commit() { impl().commit(); }

void Writer::commit(const Columns& last) {
  impl().append_columns(last, true);
  commit();
}

Compression Compression::parse(std::string_view text) {
  if (text == "none") return Codec::none;
  if (text == "zstd") return Codec::zstd;
  constexpr std::string_view kPrefix = "zstd:";
  int level = 0;
  if (!text.starts_with(kPrefix) ||
      std::from_chars(text.begin() + kPrefix.size(), text.end(), level).ptr != text.end() || level < 1 ||
      level > kMaxLevel) {
    fail(ErrorCode::invalid_argument, "compress must be none, zstd, or zstd:LEVEL with a level from 1 to ", kMaxLevel,
         ", not ", in_quotes(text));
  }
  return {Codec::zstd, level};
}

}  // namespace stoker
