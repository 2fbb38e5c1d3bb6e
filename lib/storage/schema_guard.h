#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "stoker/column.h"
#include "stoker/schema.h"

namespace stoker {

// Admits rows to a dataset being written: checks them against the declared schema, if there is one,
// and widens the dataset's schema to cover them. A call that throws changes nothing.
class SchemaGuard {
 public:
  // `schema` and `declared` must outlive the guard.
  SchemaGuard(std::filesystem::path folder, Schema& schema, const std::optional<Schema>& declared)
      : folder_(std::move(folder)), schema_(schema), declared_(declared) {}

  // `first_row` is where the rows will lie in the dataset. These return each value's place in the
  // schema, or nothing for one that has no type because it is absent throughout.
  using Places = std::vector<std::optional<std::size_t>>;
  using Row = std::vector<std::pair<std::string_view, const Tensor*>>;
  const Places& admit(std::int64_t first_row, const Row& row);
  const Places& admit(std::int64_t first_row, std::int64_t rows, const Columns& columns);

 private:
  void begin(std::int64_t first_row, std::int64_t rows);
  std::optional<std::size_t> find(std::string_view name) const;
  void check_value(std::int64_t row, std::string_view name, DType dtype, const Shape& shape,
                   std::span<const std::byte> bytes) const;
  void check_column(std::string_view name, const Column& column) const;
  void note(std::string_view name, DType dtype, const Shape& shape, bool has_gaps);
  const Places& finish();
  [[noreturn]] void reject(std::int64_t row, std::string_view name, std::string_view cause) const;

  std::filesystem::path folder_;
  Schema& schema_;
  const std::optional<Schema>& declared_;

  // Of the call under way.
  std::int64_t first_row_ = 0;
  std::int64_t rows_ = 0;
  Places places_;
  std::vector<bool> seen_;
  Schema added_;
  std::vector<Field> widened_;
};

}  // namespace stoker
