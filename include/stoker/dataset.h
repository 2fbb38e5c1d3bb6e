#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "stoker/column.h"
#include "stoker/index_iterator.h"
#include "stoker/number.h"
#include "stoker/schema.h"
#include "stoker/tensor_example_vector.h"
#include "stoker/tensor_map.h"

namespace stoker {

class Table;

struct OpenOptions {
  std::vector<std::string> fields{};  // Empty means all.
  // Whether each page is checked the first time that it is used.
  bool checksums = true;
};

// `count` rows: first, first + step, and so on. The step may be negative.
struct Slice {
  std::int64_t first = 0;
  std::int64_t count = 0;
  std::int64_t step = 1;
};

// A read-only table of rows with named, typed fields: a snapshot of a folder, or a view of other
// datasets. Cheap to copy, and safe to use from any thread and after a fork. What it returns keeps
// its own memory alive, and may outlive it. A row outside [0, size()) throws.
class Dataset {
 public:
  using value_type = TensorMap;
  using iterator = IndexIterator<Dataset, TensorMap>;

  // Reads only the manifest. A shard is opened when a row of it is first needed.
  static Dataset open(const std::filesystem::path& path, const OpenOptions& options = {});

  std::int64_t size() const;
  bool empty() const { return size() == 0; }
  const Schema& schema() const;
  const Metadata& metadata() const;
  // Covers the field names, values, shapes and their order, and not the sharding, codec or location.
  std::string fingerprint() const;

  // A row whose tensors point into the mapping. Each is checked, or decoded, when first used.
  TensorMap operator[](std::int64_t row) const;
  iterator begin() const { return {this, 0}; }
  iterator end() const { return {this, size()}; }
  // One field of every row, in O(1).
  TensorExampleVector field(std::string_view name) const;

  // A row's tensors in the schema's order, undefined where it lacks one: as above, or as private,
  // writable copies.
  std::vector<Tensor> view_row(std::int64_t row) const;
  std::vector<Tensor> copy_row(std::int64_t row) const;
  // `count` rows, field by field. They stay valid and unchanged after the dataset is gone.
  Columns columns(std::int64_t first, std::int64_t count) const;
  // The first dimension of a field in every row, 0 where a row lacks it. Reads no values.
  std::vector<std::int64_t> lengths(std::string_view field) const;

  // Views. None rewrites anything, and they compose.

  Dataset select(const std::vector<std::string>& fields) const;
  // Rows may come in any order, and more than once.
  Dataset take(std::vector<std::int64_t> rows) const;
  Dataset take(const Slice& rows) const;
  Dataset take_where(const std::vector<bool>& mask) const;
  // Deals every row at random to one of the parts, which keep the rows' order. The fractions add up to 1.
  std::vector<Dataset> split(const std::vector<double>& fractions, std::uint64_t seed = 0) const;
  // One after another. The parts need the same fields, with the same dtypes and ranks.
  static Dataset concat(const std::vector<Dataset>& parts);
  // Side by side. The parts need the same size, and distinct field names.
  static Dataset zip(const std::vector<Dataset>& parts);

  // Joins the rows of a one-dimensional field end to end, and cuts out a window of `length` at every
  // `stride` (0 means `length`). A remainder too short for a window is left out. The view has that field only.
  Dataset windows(std::string_view field, std::int64_t length, std::int64_t stride = 0) const;
  // Fits the rows of a one-dimensional field, whole, into rows of `length`, and fills the rest with
  // `pad`. A longer one is split. The view has that field, and two of int32: "segment_ids", which count
  // from 1 in each row and are 0 on padding, and "position_ids", which count from 0 in each segment.
  Dataset packed(std::string_view field, std::int64_t length, const Number& pad = 0) const;

  // The library's own way in.
  explicit Dataset(std::shared_ptr<const Table> table) : table_(std::move(table)) {}
  const std::shared_ptr<const Table>& table() const { return table_; }

 private:
  std::shared_ptr<const Table> table_;
};

}  // namespace stoker
