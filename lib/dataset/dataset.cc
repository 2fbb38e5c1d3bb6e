#include "stoker/dataset.h"

#include <algorithm>
#include <mutex>
#include <numeric>

#include "lib/dataset/table.h"
#include "lib/storage/digest.h"
#include "lib/tensor/message.h"
#include "stoker/interrupt.h"
#include "stoker/limits.h"

namespace stoker {
namespace {

// Scans locate this many values at a time.
constexpr std::int64_t kScanCells = 4096;

void copy_whole(const Cell& cell, std::span<std::byte> out) {
  if (cell.source != nullptr) cell.source->read_ahead(cell);
  cell.copy(0, out);
}

class DeferredCell final : public DeferredBytes {
 public:
  DeferredCell(const Cell& cell, Blob owner) : cell_(cell), owner_(std::move(owner)) {}

  std::span<const std::byte> get() const override {
    const std::scoped_lock lock(mutex_);
    if (cell_.source != nullptr) {
      cell_.source->read_ahead(cell_);
      if (cell_.source->is_in_place()) {
        cell_.source->check(cell_);
      } else {
        Blob decoded = Blob::allocate(cell_.size);
        cell_.copy(0, {static_cast<std::byte*>(decoded.raw()), cell_.size});
        cell_.data = static_cast<const std::byte*>(decoded.raw());
        owner_ = std::move(decoded);
      }
      cell_.source = nullptr;
    }
    return {cell_.data, cell_.size};
  }

 private:
  mutable std::mutex mutex_;
  mutable Cell cell_;
  mutable Blob owner_;
};

std::vector<std::size_t> all_fields(const Table& table) {
  std::vector<std::size_t> fields(table.schema().size());
  std::ranges::iota(fields, 0);
  return fields;
}

Blob owner_of(const std::shared_ptr<const Table>& table, const Pins& pins) {
  return pins.empty() ? Blob(table) : Blob::make<std::pair<Blob, Pins>>(Blob(table), pins);
}

// Checks cells that form an array, and shares their bytes.
Column share_array(const Field& field, const std::vector<Cell>& cells, Blob owner) {
  for (const Cell& cell : cells) {
    if (cell.source == nullptr) continue;
    cell.source->read_ahead(cell);
    cell.source->check(cell);
  }
  const std::span bytes(cells[0].data, cells[0].size * cells.size());
  return Column::stacked(Tensor(field.dtype, field.shape.stacked(std::ssize(cells)), bytes, std::move(owner)));
}

void append_cells(const Field& field, const Cells& located, Column& column) {
  for (std::size_t i = 0; i < located.cells.size(); ++i) {
    const Cell& cell = located.cells[i];
    if (!cell.present()) {
      column.push_absent();
    } else if (located.dims.empty()) {
      copy_whole(cell, column.emplace_back(field.dtype, field.shape, cell.size));
    } else {
      copy_whole(cell, column.emplace_back(field.dtype, Shape(located.dims_of(field, i)), cell.size));
    }
  }
}

std::vector<Tensor> read_row(const std::shared_ptr<const Table>& table, std::int64_t row,
                             std::span<const std::size_t> fields, bool copy) {
  table->check_rows({&row, 1});
  std::vector<Cells> located(fields.size());
  Pins pins;
  table->locate({&row, 1}, fields, located, pins);
  const Blob owner = copy ? Blob() : owner_of(table, pins);

  std::vector<Tensor> tensors(fields.size());
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const Field& field = table->schema()[fields[i]];
    const Cell& cell = located[i].cells[0];
    if (!cell.present()) continue;
    Shape shape(located[i].dims_of(field, 0));
    if (copy) {
      Blob memory = Blob::allocate(cell.size);
      const std::span bytes(static_cast<std::byte*>(memory.raw()), cell.size);
      copy_whole(cell, bytes);
      tensors[i] = Tensor(field.dtype, std::move(shape), bytes, std::move(memory));
    } else if (cell.source != nullptr) {
      tensors[i] = Tensor(field.dtype, std::move(shape), std::make_shared<const DeferredCell>(cell, owner));
    } else {
      tensors[i] = Tensor(field.dtype, std::move(shape), std::span(cell.data, cell.size), owner);
    }
  }
  return tensors;
}

class FieldExamples final : public ExampleSource {
 public:
  FieldExamples(std::shared_ptr<const Table> table, std::size_t field) : table_(std::move(table)), field_(field) {}

  Tensor example(std::size_t index) const override {
    return std::move(read_row(table_, static_cast<std::int64_t>(index), {&field_, 1}, false)[0]);
  }

 private:
  std::shared_ptr<const Table> table_;
  std::size_t field_;
};

// Calls `visit` with the cells of consecutive rows, a stretch at a time.
template <typename Visit>
void scan(const Table& table, std::size_t field, std::int64_t first, std::int64_t count, const Visit& visit) {
  std::vector<std::int64_t> rows;
  Cells cells;
  for (std::int64_t done = 0; done < count; done += kScanCells) {
    rows.resize(std::min(kScanCells, count - done));
    std::ranges::iota(rows, first + done);
    Pins pins;
    table.locate(rows, {&field, 1}, {&cells, 1}, pins);
    visit(cells, pins);
    poll_interrupt();
  }
}

}  // namespace

std::int64_t Dataset::size() const { return table_->size(); }

const Schema& Dataset::schema() const { return table_->schema(); }

const Metadata& Dataset::metadata() const { return table_->metadata(); }

std::string Dataset::fingerprint() const {
  std::vector<std::uint64_t> digests;
  for (const std::size_t field : all_fields(*table_)) digests.push_back(table_->digest(field, size()));
  return fingerprint_of(size(), schema(), digests);
}

TensorMap Dataset::operator[](std::int64_t row) const {
  std::vector<Tensor> tensors = view_row(row);
  TensorMap map;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (tensors[i].defined()) map.put(schema()[i].name, std::move(tensors[i]));
  }
  return map;
}

TensorExampleVector Dataset::field(std::string_view name) const {
  return {std::make_shared<const FieldExamples>(table_, schema().index_of(name)), static_cast<std::size_t>(size())};
}

std::vector<Tensor> Dataset::view_row(std::int64_t row) const {
  return read_row(table_, row, all_fields(*table_), false);
}

std::vector<Tensor> Dataset::copy_row(std::int64_t row) const {
  return read_row(table_, row, all_fields(*table_), true);
}

Columns Dataset::columns(std::int64_t first, std::int64_t count) const {
  if (first < 0 || count < 0 || count > size() - first) {
    fail(ErrorCode::out_of_range, count, " rows from ", first, " on do not lie in a dataset of ", size());
  }
  Columns columns;
  for (const Field& field : schema()) {
    Column column(field.dtype, field.shape);
    scan(*table_, columns.size(), first, count, [&](const Cells& located, const Pins& pins) {
      if (field.shape.rank() == kMaxRank || !located.form_array(field)) return append_cells(field, located, column);
      Column array = share_array(field, located.cells, owner_of(table_, pins));
      if (array.size() == count) {
        column = std::move(array);
      } else {
        column.append(array, 0, array.size());
      }
    });
    columns.emplace_back(field.name, std::move(column));
  }
  return columns;
}

std::vector<std::int64_t> Dataset::lengths(std::string_view name) const {
  const Field& field = schema().at(name);
  if (field.shape.rank() == 0)
    fail(ErrorCode::mismatch, "field ", in_quotes(name), " is a scalar, so it has no length");
  std::vector<std::int64_t> lengths;
  lengths.reserve(size());
  scan(*table_, schema().index_of(name), 0, size(), [&](const Cells& located, const Pins& /*pins*/) {
    for (std::size_t i = 0; i < located.cells.size(); ++i) {
      lengths.push_back(located.cells[i].present() ? located.dims_of(field, i)[0] : 0);
    }
  });
  return lengths;
}

}  // namespace stoker
