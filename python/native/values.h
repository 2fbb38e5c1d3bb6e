#pragma once

#include "python/native/gil.h"
#include "stoker/number.h"
#include "stoker/tensor.h"
#include "stoker/tensor_example_vector.h"

// From Python values to tensors.
namespace stoker::python {

// What Python's own numbers and lists become, since they carry no dtype.
struct LiteralType {
  DType dtype{};        // DType{} leaves it to the value.
  bool rounds = false;  // Whether a float may lose digits.
  Shape empty{0};       // The shape of an empty list.
};

// For values that join others of this dtype and shape.
LiteralType literal_type_beside(DType dtype, const Shape& shape);

// Undefined for None. An array keeps its dtype, and may share its bytes. Throws unless a literal fits.
Tensor to_tensor(nb::handle value, const LiteralType& type = {});

// What holds the literals in all these values, or goes with an array among them. Its dtype is DType{} if they hold
// none.
LiteralType common_type(nb::handle values);

// A list with a value for each row.
TensorExampleVector to_examples(nb::handle values);

Number to_number(nb::handle value);

}  // namespace stoker::python
