#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>
#include <ranges>

#include "lib/dataset/merged_list.h"
#include "lib/dataset/row_list.h"
#include "lib/dataset/table.h"
#include "lib/storage/digest.h"
#include "lib/storage/hash.h"
#include "lib/tensor/message.h"
#include "stoker/dataset.h"

namespace stoker {
namespace {

// The mean step between neighbours, in rows, past which they count as scattered.
constexpr double kLongestCloseStep = 64;

double mean_step(std::span<const std::int64_t> rows) {
  double total = 0;
  for (std::size_t i = 1; i < rows.size(); ++i) total += static_cast<double>(std::abs(rows[i] - rows[i - 1]));
  return total / static_cast<double>(std::max<std::size_t>(rows.size(), 1));
}

// Some rows of another table.
class RowsTable : public Table {
 public:
  RowsTable(std::shared_ptr<const Table> source, std::int64_t size, double step)
      : Table(size, source->schema(), source->metadata()), source_(std::move(source)), step_(step) {}

  std::vector<Origin> origins(std::size_t field) const final { return {{source_.get(), field}}; }
  bool has_slots(std::size_t field) const final { return source_->has_slots(field); }
  double mean_bytes(std::size_t field) const final { return source_->mean_bytes(field); }

 protected:
  const Table& source() const { return *source_; }

 private:
  Footprint own_footprint(std::size_t /*field*/) const final {
    return {.is_scattered = std::abs(step_) > kLongestCloseStep};
  }

  std::shared_ptr<const Table> source_;
  double step_;
};

class SliceTable final : public RowsTable {
 public:
  SliceTable(std::shared_ptr<const Table> source, const Slice& slice)
      : RowsTable(std::move(source), slice.count, static_cast<double>(slice.step)), slice_(slice) {}

  std::uint64_t digest(std::size_t field, std::int64_t rows) const override {
    if (rows == 0) return 0;
    const std::int64_t end = std::max(slice_.first, slice_.first + (rows - 1) * slice_.step) + 1;
    const std::uint64_t prefix = source().digest(field, end);
    if (slice_.first == 0 && slice_.step == 1) return prefix;
    return derive_digest(prefix, message("slice ", slice_.first, ' ', rows, ' ', slice_.step));
  }
  Cell locate_run(std::int64_t first, std::int64_t count, std::size_t field, Pins& pins) const override {
    return slice_.step == 1 ? source().locate_run(slice_.first + first, count, field, pins) : Cell{};
  }
  Slot slot(std::int64_t row, std::size_t field, Pins& pins) const override {
    return source().slot(slice_.first + row * slice_.step, field, pins);
  }

 private:
  void locate_each(std::span<const std::int64_t> rows, std::span<const std::size_t> fields, std::span<Cells> out,
                   Pins& pins) const override {
    std::vector<std::int64_t> theirs(rows.begin(), rows.end());
    for (std::int64_t& row : theirs) row = slice_.first + row * slice_.step;
    source().locate(theirs, fields, out, pins);
  }
  Runs find_runs(std::size_t field) const override {
    const RowArrays* theirs = source().arrays(field);
    return theirs != nullptr ? theirs->runs_of(slice_) : Runs();
  }

  Slice slice_;
};

class ListTable final : public RowsTable {
 public:
  ListTable(std::shared_ptr<const Table> source, std::span<const std::int64_t> rows)
      : RowsTable(std::move(source), std::ssize(rows), mean_step(rows)),
        list_(rows),
        end_(rows.empty() ? 0 : std::ranges::max(rows) + 1),
        hash_(hash64(std::as_bytes(rows))) {}

  std::uint64_t digest(std::size_t field, std::int64_t rows) const override {
    return rows == 0 ? 0 : derive_digest(source().digest(field, end_), message("first ", rows, " of list ", hash_));
  }
  Slot slot(std::int64_t row, std::size_t field, Pins& pins) const override {
    list_.look_up({&row, 1}, {&row, 1});
    return source().slot(row, field, pins);
  }
  Route route(std::size_t field) const override {
    const Route theirs = source().route(field);
    if (theirs.list == nullptr) return theirs.arrays != nullptr ? Route{&list_, theirs.arrays} : Route();
    const RowList* both = merged_.get({theirs.list}, size(), [&] {
      std::vector<std::int64_t> rows(std::from_range, std::views::iota(std::int64_t{0}, size()));
      for (const RowList* list : {&list_, theirs.list}) list->look_up(rows, rows);
      return rows;
    });
    return both != nullptr ? Route{both, theirs.arrays} : Route();
  }

 private:
  void locate_each(std::span<const std::int64_t> rows, std::span<const std::size_t> fields, std::span<Cells> out,
                   Pins& pins) const override {
    std::vector<std::int64_t> theirs(rows.size());
    list_.entries().prefetch(rows);
    list_.look_up(rows, theirs);
    source().locate(theirs, fields, out, pins);
  }

  RowList list_;
  MergedList merged_;
  std::int64_t end_;
  std::uint64_t hash_;
};

// The parts' sizes. Rounding where each ends, not each size, makes them add up.
std::vector<std::int64_t> share_out(std::int64_t rows, const std::vector<double>& fractions) {
  const double total = std::accumulate(fractions.begin(), fractions.end(), 0.0);
  if (!std::ranges::all_of(fractions, [](double share) { return share >= 0; }) || !(std::abs(total - 1) <= 1e-6)) {
    fail(ErrorCode::invalid_argument, "the fractions of a split must not be negative, and must add up to 1");
  }
  std::vector<std::int64_t> sizes;
  double sum = 0;
  std::int64_t start = 0;
  for (const double fraction : fractions) {
    sum += fraction;
    const std::int64_t end = std::llround(sum / total * static_cast<double>(rows));
    sizes.push_back(end - std::exchange(start, end));
  }
  return sizes;
}

}  // namespace

Dataset Dataset::take(std::vector<std::int64_t> rows) const {
  table_->check_rows(rows);
  return Dataset(std::make_shared<ListTable>(table_, std::exchange(rows, {})));
}

Dataset Dataset::take(const Slice& rows) const {
  std::int64_t last = 0;
  if (rows.count < 0 || rows.step == 0 || __builtin_mul_overflow(rows.count - 1, rows.step, &last) ||
      __builtin_add_overflow(last, rows.first, &last)) {
    fail(ErrorCode::invalid_argument, "a slice cannot have ", rows.count, " rows at a step of ", rows.step);
  }
  if (rows.count > 0) table_->check_rows(std::array{rows.first, last});
  return Dataset(std::make_shared<SliceTable>(table_, rows));
}

Dataset Dataset::take_where(const std::vector<bool>& mask) const {
  if (std::ssize(mask) != size())
    fail(ErrorCode::mismatch, "the mask has ", mask.size(), " rows, but the dataset ", size());
  std::vector<std::int64_t> rows;
  for (std::int64_t row = 0; row < size(); ++row) {
    if (mask[row]) rows.push_back(row);
  }
  return take(std::move(rows));
}

std::vector<Dataset> Dataset::split(const std::vector<double>& fractions, std::uint64_t seed) const {
  std::vector<std::int64_t> room = share_out(size(), fractions);
  std::vector<std::vector<std::int64_t>> rows(room.size());
  for (std::size_t part = 0; part < room.size(); ++part) rows[part].reserve(room[part]);
  // Each row draws one of the places that are left. The standard fixes this engine's output, but not a distribution's.
  std::mt19937_64 random(seed);
  for (std::int64_t row = 0; row < size(); ++row) {
    auto place = static_cast<std::int64_t>(random() % static_cast<std::uint64_t>(size() - row));
    std::size_t part = 0;
    while (place >= room[part]) place -= room[part++];
    --room[part];
    rows[part].push_back(row);
  }
  std::vector<Dataset> parts;
  parts.reserve(rows.size());
  for (std::vector<std::int64_t>& part : rows) parts.push_back(take(std::move(part)));
  return parts;
}

}  // namespace stoker
