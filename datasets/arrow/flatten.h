#pragma once

#include <map>
#include <string>

#include "datasets/arrow/conventions.h"
#include "datasets/arrow/input_array.h"
#include "datasets/nesting/nesting.h"
#include "stoker/column.h"

namespace stoker::arrow {

// Some rows of a record batch, as fields. It borrows the batch's memory.
struct Flattened {
  Columns columns;
  std::map<std::string, NestedPath> paths;  // Of the fields that are not companions.
  std::vector<Tensor> gathered;             // What the columns borrow besides.
};

// Arrow's null type has no dtype of its own, and takes that of its field in `known`.
Flattened flatten(const InputArray& batch, Run rows, const Schema& known);

}  // namespace stoker::arrow
