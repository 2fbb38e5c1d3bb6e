#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "datasets/arrow/abi.h"
#include "stoker/schema.h"
#include "stoker/tensor.h"

namespace stoker::arrow {

// An array of our own making, with its type.
struct OutputArray {
  std::string format;
  std::int64_t length = 0;
  std::vector<bool> valid{};      // Empty if no element is null.
  std::vector<Tensor> buffers{};  // Those after the validity bitmap.
  std::vector<OutputArray> children{};
  std::string name = "item";
  Metadata metadata{};
};

Tensor bitmap(const std::vector<bool>& bits);

// The receiver may move a child out and release it apart from its parent.
void export_schema(const OutputArray& array, ArrowSchema& out);
void export_array(const OutputArray& array, ArrowArray& out);

}  // namespace stoker::arrow
