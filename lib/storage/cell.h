#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <vector>

#include "lib/tensor/value_layout.h"
#include "stoker/schema.h"

// Reading has two steps: locating values, which touches only indexes, and then using their bytes.
namespace stoker {

class CellSource;
class ShardColumn;

// Where one row's value of one field lies.
struct Cell {
  bool present() const { return data != nullptr; }
  // Whether `data` holds the value's bytes, checked or not.
  bool lies_in_place() const;
  // Fills `out` with the value's bytes from `offset` on.
  void copy(std::uint64_t offset, std::span<std::byte> out) const;

  const std::byte* data;     // Null where the row lacks a value.
  std::uint64_t size;        // Of the value, once decoded.
  const CellSource* source;  // Null if `data` holds the value's bytes and they have been checked.
  std::int64_t key;          // The source's own.
};

struct Range {
  std::span<const std::byte> bytes;
  const ShardColumn* column;  // Whose data they are.
};

using Ranges = std::vector<Range>;

// What stands between a cell and its value. Safe to use from any thread. Throws where bytes are damaged.
class CellSource {
 public:
  virtual ~CellSource() = default;

  // Whether a cell's `data` is the value itself, so that it needs only `check`. If not, the value must be copied.
  virtual bool is_in_place() const { return false; }
  virtual void check(const Cell& /*cell*/) const {}
  // For a reader that will come to them all: checks the field's cached pages near the cell. Damage among them
  // waits for its own row.
  virtual void check_around(const Cell& /*cell*/) const {}
  virtual void copy(const Cell& cell, std::uint64_t offset, std::span<std::byte> out) const = 0;
  // Adds the mapped bytes that copying this part of the value would read.
  virtual void list_ranges(const Cell& /*cell*/, std::uint64_t /*offset*/, std::uint64_t /*size*/,
                           Ranges& /*ranges*/) const {}
  // For a reader without a loader, about to use all of the value: asks the kernel for what may come next.
  virtual void read_ahead(const Cell& /*cell*/) const {}
};

// Copies a cell that lies in place. It checks each piece just after copying it, and so reads it from memory once.
void copy_and_check(const Cell& cell, std::byte* out, bool past_cache);

inline bool Cell::lies_in_place() const { return present() && (source == nullptr || source->is_in_place()); }

inline void Cell::copy(std::uint64_t offset, std::span<std::byte> out) const {
  if (out.empty()) return;
  if (source != nullptr) {
    source->copy(*this, offset, out);
  } else {
    std::memcpy(out.data(), data + offset, out.size());
  }
}

// One field of some rows.
struct Cells {
  void reset(const Field& field, std::size_t rows) {
    cells.resize(rows);
    dims.resize(field.shape.is_fixed() ? 0 : rows * field.shape.rank());
    settled = true;
  }
  // Unspecified where the row lacks a value.
  std::span<const std::int64_t> dims_of(const Field& field, std::size_t row) const {
    return dims.empty() ? field.shape.dims() : std::span(dims).subspan(row * field.shape.rank(), field.shape.rank());
  }
  // Whether there are some, and they lie in place just as a stacked tensor's rows would.
  bool form_array(const Field& field) const {
    const auto apart = [](const Cell& a, const Cell& b) { return a.data + a.size != b.data; };
    return !cells.empty() && slices_are_rows(field.dtype, field.shape) &&
           std::ranges::all_of(cells, &Cell::lies_in_place) && std::ranges::adjacent_find(cells, apart) == cells.end();
  }

  std::vector<Cell> cells;
  std::vector<std::int64_t> dims;  // Each row's in turn. Empty if the field's shape is fixed.
  bool settled = true;             // No cell has a source.
  bool for_planning = false;       // Of reads: stored values keep their sources, and indexes are read ahead.
};

// What cells point into, where their table does not keep it alive.
using Pins = std::vector<std::shared_ptr<const void>>;

}  // namespace stoker
