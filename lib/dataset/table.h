#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "lib/dataset/row_arrays.h"
#include "lib/dataset/row_list.h"
#include "lib/dataset/slot.h"
#include "lib/storage/cell.h"
#include "stoker/schema.h"

namespace stoker {

// What a Dataset is inside: stored rows, or a view of other tables. Immutable, and mostly called once a batch.
// A field is its index in the schema.
class Table {
 public:
  // A field of another table.
  using Origin = std::pair<const Table*, std::size_t>;
  // How a field's values are reached with no cells.
  struct Route {
    const RowList* list = nullptr;  // From this table's rows to the arrays'. Null if they are the same.
    const RowArrays* arrays = nullptr;
  };
  // Of the stored fields that a table takes rows from, whole.
  struct Footprint {
    double value_bytes = 0;
    double stored_bytes = 0;
    bool is_scattered = false;  // Consecutive rows lie far apart in them.
  };

  Table(std::int64_t size, Schema schema, Metadata metadata)
      : size_(size), schema_(std::move(schema)), metadata_(std::move(metadata)), arrays_(schema_.size()) {}
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;
  virtual ~Table() = default;

  std::int64_t size() const { return size_; }
  const Schema& schema() const { return schema_; }
  const Metadata& metadata() const { return metadata_; }

  // Fills out[i] for fields[i]. The rows must be in range. The cells are valid while the table and the pins are.
  void locate(std::span<const std::int64_t> rows, std::span<const std::size_t> fields, std::span<Cells> out,
              Pins& pins) const;
  // These consecutive rows as one cell, if the field is plain and of one size and they lie end to end. Otherwise none.
  virtual Cell locate_run(std::int64_t /*first*/, std::int64_t /*count*/, std::size_t /*field*/, Pins& /*pins*/) const {
    return {};
  }
  // Whether each of the field's values is one stored value. Only then may `slot` be asked, which is for lone rows.
  virtual bool has_slots(std::size_t /*field*/) const { return false; }
  virtual Slot slot(std::int64_t /*row*/, std::size_t /*field*/, Pins& /*pins*/) const { std::unreachable(); }
  // Null until the field is plain, of one size and all checked. It lives as long as the table.
  const RowArrays* arrays(std::size_t field) const;
  // Empty until the fields under it have arrays. It is asked for each batch, and the first may take a step a row.
  virtual Route route(std::size_t field) const { return {nullptr, arrays(field)}; }
  // Of the first `rows` rows; see digest.h.
  virtual std::uint64_t digest(std::size_t field, std::int64_t rows) const = 0;
  // About how large a row's value is, once decoded. It does not depend on shards or codecs.
  virtual double mean_bytes(std::size_t field) const = 0;

  double mean_row_bytes() const;
  Footprint footprint() const;
  // How many joins lie one inside another in it.
  virtual int join_depth() const;
  void check_rows(std::span<const std::int64_t> rows) const;

 private:
  // `locate`, for one or more fields without arrays.
  virtual void locate_each(std::span<const std::int64_t> rows, std::span<const std::size_t> fields,
                           std::span<Cells> out, Pins& pins) const = 0;
  // The field's arrays, or none. It is asked for each batch until it has some, so it must fail quickly.
  virtual Runs find_runs(std::size_t /*field*/) const { return {}; }
  // A view has origins. Only a stored table has bytes of its own.
  virtual std::vector<Origin> origins(std::size_t /*field*/) const { return {}; }
  virtual Footprint own_footprint(std::size_t /*field*/) const { return {}; }

  std::int64_t size_;
  Schema schema_;
  Metadata metadata_;
  std::vector<KeptArrays> arrays_;
};

}  // namespace stoker
