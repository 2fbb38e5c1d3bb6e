#pragma once

#include "python/native/gil.h"
#include "stoker/batch.h"
#include "stoker/number.h"
#include "stoker/tensor.h"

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
// Whether it is a list of just the values that the batch has in this field.
bool are_examples_of(const Batch& batch, std::string_view field, nb::handle values);

Number to_number(nb::handle value);

}  // namespace stoker::python
