#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "lib/storage/cell.h"
#include "stoker/schema.h"

namespace stoker {

// What a Dataset is inside: stored rows, or a view of other tables. Immutable, and called once a batch.
// A field is its index in the schema.
class Table {
 public:
  Table(std::int64_t size, Schema schema, Metadata metadata)
      : size_(size), schema_(std::move(schema)), metadata_(std::move(metadata)) {}
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;
  virtual ~Table() = default;

  std::int64_t size() const { return size_; }
  const Schema& schema() const { return schema_; }
  const Metadata& metadata() const { return metadata_; }

  // Fills out[i] for fields[i]. The rows must be in range. The cells are valid while the table and the pins are.
  virtual void locate(std::span<const std::int64_t> rows, std::span<const std::size_t> fields, std::span<Cells> out,
                      Pins& pins) const = 0;
  // Of the first `rows` rows; see digest.h.
  virtual std::uint64_t digest(std::size_t field, std::int64_t rows) const = 0;
  // About how large a row's value is, once decoded. It does not depend on shards or codecs.
  virtual double mean_bytes(std::size_t field) const = 0;

  double mean_row_bytes() const;
  void check_rows(std::span<const std::int64_t> rows) const;

 private:
  std::int64_t size_;
  Schema schema_;
  Metadata metadata_;
};

}  // namespace stoker
