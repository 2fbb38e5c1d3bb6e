#pragma once

#include "python/native/gil.h"
#include "stoker/tensor.h"

// Tensors to and from NumPy.
namespace stoker::python {

void import_numpy();

// An array over the tensor's bytes, read-only if they are. Text becomes an array of objects, and the
// 4-bit kinds are copied to one a byte. A scalar becomes what indexing an array gives.
nb::object to_numpy(const Tensor& tensor);
// The same, but a scalar stays an array.
nb::object to_ndarray(const Tensor& tensor);

// An ndarray or a NumPy scalar, of exactly that class.
bool is_numpy(nb::handle value);
// For such a value: its dtype, or DType{} if it holds Python objects.
DType numpy_dtype(nb::handle value);
// For such a value, of numbers. It shares the bytes where they are contiguous and little-endian.
Tensor from_numpy(nb::handle value);
// Whether it is an array of NumPy's own numbers, which `from_numpy` does not copy.
bool is_shared_as_is(nb::handle value);

}  // namespace stoker::python
