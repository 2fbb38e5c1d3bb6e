#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "datasets/nesting/nesting.h"
#include "stoker/schema.h"

namespace stoker {

// A field with its companions, by their places in the schema.
struct NestedField {
  struct Part {
    std::size_t values = 0;
    std::optional<std::size_t> valid{};
  };

  NestedPath path;
  std::vector<Part> parts;  // The lengths from the outermost in, and then the field itself.
};

// Puts flattened fields together again. One without a path, or without the companions that it needs, stands alone
// under its whole name.
std::vector<NestedField> nested_fields(const Schema& schema);

}  // namespace stoker
