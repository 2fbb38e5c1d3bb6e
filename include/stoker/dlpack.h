#pragma once

#include <cstdint>
#include <optional>

#include "stoker/tensor.h"

// From <dlpack/dlpack.h>, or the copy of it that your framework carries.
struct DLManagedTensor;
struct DLManagedTensorVersioned;

// Tensors to and from DLPack. With Bazel, depend on @stoker//:dlpack.
namespace stoker {

// DLPack's DLDataType, with one lane.
struct DlpackType {
  std::uint8_t code = 0;
  std::uint8_t bits = 0;

  friend bool operator==(const DlpackType&, const DlpackType&) = default;
};

// Nothing for string and bytes, and for a type that Stoker lacks.
std::optional<DlpackType> dlpack_type(DType dtype);
std::optional<DType> dtype_of_dlpack(DlpackType type);

// Shares the tensor's bytes until the receiver calls the deleter, and flags them if they are read-only.
// Throws for string, bytes and an undefined tensor.
DLManagedTensorVersioned* to_dlpack(const Tensor& tensor);
// The form from before DLPack 1.0. It cannot say "read-only", so it copies a tensor that is.
DLManagedTensor* to_dlpack_unversioned(const Tensor& tensor);

// These take over `managed`, even if they throw, and call its deleter when the last user is gone.
// Row-major memory is shared, and strided memory is copied. It must be memory that the CPU can read.
Tensor from_dlpack(DLManagedTensorVersioned* managed);
Tensor from_dlpack(DLManagedTensor* managed);

}  // namespace stoker
