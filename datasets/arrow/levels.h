#pragma once

#include <memory>
#include <vector>

#include "datasets/arrow/output_array.h"
#include "stoker/column.h"

namespace stoker::arrow {

// A field's column, with the mask of its nulls if the dataset has one.
struct MaskedColumn {
  const Field* field;
  std::shared_ptr<const Column> values;
  const Column* valid;
};

// The arrays of one field without their children: a list for each dimension, outermost first, and then the values.
// `columns` holds the field's companions of lengths, in order, and then the field itself.
std::vector<OutputArray> levels_of(const std::vector<MaskedColumn>& columns);

}  // namespace stoker::arrow
