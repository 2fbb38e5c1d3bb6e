#pragma once

#include <vector>

#include "python/native/gil.h"
#include "stoker/dataset.h"

namespace stoker::python {

// A dataset as Python holds it.
struct BoundDataset {
  Dataset dataset;
  std::vector<nb::str> keys{};  // The field names, from the first row on.
};

// From a sequence of BoundDataset.
std::vector<Dataset> to_datasets(nb::handle datasets);

}  // namespace stoker::python
