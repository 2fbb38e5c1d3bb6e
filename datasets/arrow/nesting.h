#pragma once

#include <optional>
#include <vector>

#include "datasets/arrow/conventions.h"
#include "datasets/arrow/output_array.h"

namespace stoker::arrow {

// How a dataset's fields make up Arrow columns. It undoes `flatten` for those that have a path and their companions.
class Nesting {
 public:
  explicit Nesting(Schema schema);

  // From a column for each field, in order.
  OutputArray record_batch(Columns block) const;

 private:
  // Indices into the schema.
  struct Part {
    std::size_t values;
    std::optional<std::size_t> valid;
  };
  struct Leaf {
    Path path;
    std::vector<Part> parts;  // As levels_of takes them.
  };

  std::optional<Leaf> nested_leaf(std::size_t index) const;

  Schema schema_;
  std::vector<Leaf> leaves_;
};

}  // namespace stoker::arrow
