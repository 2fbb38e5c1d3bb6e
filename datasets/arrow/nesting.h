#pragma once

#include <utility>
#include <vector>

#include "datasets/arrow/conventions.h"
#include "datasets/arrow/output_array.h"
#include "datasets/nesting/tree.h"
#include "stoker/column.h"

namespace stoker::arrow {

// How a dataset's fields make up Arrow columns. It undoes `flatten` for those that have a path and their companions.
class Nesting {
 public:
  explicit Nesting(Schema schema) : schema_(std::move(schema)), leaves_(nested_fields(schema_)) {}

  // From a column for each field, in order.
  OutputArray record_batch(Columns block) const;

 private:
  Schema schema_;
  std::vector<NestedField> leaves_;
};

}  // namespace stoker::arrow
