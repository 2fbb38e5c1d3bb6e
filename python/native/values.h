#pragma once

#include "python/native/gil.h"
#include "stoker/number.h"
#include "stoker/tensor.h"

// From Python values to tensors.
namespace stoker::python {

// What Python's own numbers and lists become, since they carry no dtype.
struct LiteralType {
  DType dtype{};        // DType{} leaves it to the value.
  bool rounds = false;  // Whether a float may lose digits.
};

// Undefined for None. An array keeps its dtype, and may share its bytes. Throws unless a literal fits.
Tensor to_tensor(nb::handle value, const LiteralType& type = {});

// The dtype that holds the literals in all these values, or that of an array among them. DType{} if they hold none.
DType common_dtype(nb::handle values);

Number to_number(nb::handle value);

}  // namespace stoker::python
