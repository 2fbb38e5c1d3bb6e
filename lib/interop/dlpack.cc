#include "stoker/dlpack.h"

#include <dlpack/dlpack.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "lib/tensor/bits.h"
#include "lib/tensor/message.h"

namespace stoker {
namespace {

std::optional<DLDataTypeCode> code_of(const DTypeInfo& info) {
  switch (info.dtype) {
    case DType::bfloat16:
      return kDLBfloat;
    case DType::float8_e4m3fn:
      return kDLFloat8_e4m3fn;
    case DType::float8_e4m3fnuz:
      return kDLFloat8_e4m3fnuz;
    case DType::float8_e5m2:
      return kDLFloat8_e5m2;
    case DType::float8_e5m2fnuz:
      return kDLFloat8_e5m2fnuz;
    case DType::float8_e8m0fnu:
      return kDLFloat8_e8m0fnu;
    case DType::float4_e2m1fn:
      return kDLFloat4_e2m1fn;
    default:
      break;
  }
  if (info.kind == DTypeKind::boolean) return kDLBool;
  if (info.kind == DTypeKind::signed_integer) return kDLInt;
  if (info.kind == DTypeKind::unsigned_integer) return kDLUInt;
  if (info.kind == DTypeKind::floating) return kDLFloat;
  return info.kind == DTypeKind::complex ? std::optional(kDLComplex) : std::nullopt;
}

std::vector<std::int64_t> row_major_strides(const Shape& shape) {
  std::vector<std::int64_t> strides(shape.rank(), 1);
  for (std::size_t axis = shape.rank(); axis > 1; --axis) {
    strides[axis - 2] = strides[axis - 1] * std::max<std::int64_t>(shape[axis - 1], 1);
  }
  return strides;
}

template <typename Managed>
Managed* lend(const Tensor& tensor) {
  struct Loan {
    Managed managed;
    Tensor tensor;
    std::vector<std::int64_t> strides;
  };
  if (!tensor.defined()) fail(ErrorCode::invalid_argument, "an undefined tensor cannot go through DLPack");
  const std::optional<DlpackType> type = dlpack_type(tensor.dtype());
  if (!type) fail(ErrorCode::unsupported, "DLPack has no type for ", tensor.dtype());
  auto loan = std::make_unique<Loan>(Loan{{}, tensor, row_major_strides(tensor.shape())});
  loan->managed.dl_tensor = {.data = tensor.size() == 0 ? nullptr : const_cast<std::byte*>(tensor.bytes().data()),
                             .device = {kDLCPU, 0},
                             .ndim = static_cast<std::int32_t>(tensor.shape().rank()),
                             .dtype = {type->code, type->bits, 1},
                             .shape = const_cast<std::int64_t*>(loan->tensor.shape().begin()),
                             .strides = loan->strides.data()};
  loan->managed.manager_ctx = loan.get();
  loan->managed.deleter = [](Managed* self) { delete static_cast<Loan*>(self->manager_ctx); };
  return &loan.release()->managed;
}

template <typename Managed>
Blob take_over(Managed* managed) {
  if (managed == nullptr) fail(ErrorCode::invalid_argument, "the DLPack tensor is null");
  return Blob(std::shared_ptr<Managed>(managed, [](Managed* self) {
    if (self->deleter != nullptr) self->deleter(self);
  }));
}

// With `padded`, each 4-bit element has a byte to itself.
Tensor gather(DType dtype, const Shape& shape, const std::byte* data, std::span<const std::int64_t> strides,
              bool padded) {
  Tensor copy = Tensor::uninitialized(dtype, shape);
  std::byte* out = copy.mutable_bytes().data();
  const std::int64_t size = dtype_info(dtype).bits / 8;
  std::vector<std::int64_t> index(shape.rank());
  for (std::int64_t i = 0, at = 0, count = shape.size(); i < count; ++i) {
    if (size > 0) {
      std::memcpy(out + i * size, data + at * size, size);
    } else {
      store_nibble(out, i, padded ? load_nibble(data + at, 0) : load_nibble(data + (at >> 1), at & 1));
    }
    for (std::size_t axis = shape.rank(); axis-- > 0;) {
      at += strides[axis];
      if (++index[axis] < shape.dims()[axis]) break;
      at -= strides[axis] * std::exchange(index[axis], 0);
    }
  }
  return copy;
}

Tensor borrow(const DLTensor& from, std::uint64_t flags, Blob owner) {
  const DLDeviceType device = from.device.device_type;
  if (device != kDLCPU && device != kDLCUDAHost && device != kDLROCMHost) {
    fail(ErrorCode::unsupported, "the DLPack tensor is on device type ", int{device}, ". Move it to the CPU.");
  }
  const std::optional<DType> dtype = dtype_of_dlpack({from.dtype.code, from.dtype.bits});
  if (!dtype || from.dtype.lanes != 1) {
    fail(ErrorCode::unsupported, "Stoker has no dtype for DLPack's type code ", int{from.dtype.code}, " of ",
         int{from.dtype.bits}, " bits and ", from.dtype.lanes, " lanes");
  }
  if (from.ndim < 0) fail(ErrorCode::invalid_argument, "the DLPack tensor has ", from.ndim, " dimensions");
  const Shape shape(std::span<const std::int64_t>(from.shape, from.ndim));
  const std::uint64_t size = byte_size(*dtype, shape);
  if (size == 0) return Tensor::zeros(*dtype, shape);

  std::byte* data = static_cast<std::byte*>(from.data) + from.byte_offset;
  const bool padded = from.dtype.bits < 8 && (flags & DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED) != 0;
  std::vector<std::int64_t> strides = row_major_strides(shape);
  bool row_major = !padded;
  for (std::size_t axis = 0; from.strides != nullptr && axis < shape.rank(); ++axis) {
    row_major = row_major && (shape[axis] == 1 || strides[axis] == from.strides[axis]);
    strides[axis] = from.strides[axis];
  }
  if (!row_major) return gather(*dtype, shape, data, strides, padded);
  if ((flags & DLPACK_FLAG_BITMASK_READ_ONLY) == 0) return {*dtype, shape, std::span(data, size), std::move(owner)};
  return {*dtype, shape, std::span<const std::byte>(data, size), std::move(owner)};
}

}  // namespace

std::optional<DlpackType> dlpack_type(DType dtype) {
  const DTypeInfo& info = dtype_info(dtype);
  const std::optional<DLDataTypeCode> code = code_of(info);
  if (!code) return std::nullopt;
  return DlpackType{static_cast<std::uint8_t>(*code), static_cast<std::uint8_t>(info.bits)};
}

std::optional<DType> dtype_of_dlpack(DlpackType type) {
  for (const DTypeInfo& info : all_dtypes()) {
    if (info.bits == type.bits && dlpack_type(info.dtype) == type) return info.dtype;
  }
  return std::nullopt;
}

DLManagedTensorVersioned* to_dlpack(const Tensor& tensor) {
  auto* managed = lend<DLManagedTensorVersioned>(tensor);
  managed->version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
  managed->flags = tensor.writable() ? 0 : DLPACK_FLAG_BITMASK_READ_ONLY;
  return managed;
}

DLManagedTensor* to_dlpack_unversioned(const Tensor& tensor) {
  return lend<DLManagedTensor>(tensor.writable() || !tensor.defined() ? tensor : tensor.clone());
}

Tensor from_dlpack(DLManagedTensorVersioned* managed) {
  Blob owner = take_over(managed);
  if (managed->version.major != DLPACK_MAJOR_VERSION) {
    fail(ErrorCode::unsupported, "the tensor is of DLPack ", managed->version.major, ", and Stoker reads DLPack ",
         DLPACK_MAJOR_VERSION);
  }
  return borrow(managed->dl_tensor, managed->flags, std::move(owner));
}

Tensor from_dlpack(DLManagedTensor* managed) {
  Blob owner = take_over(managed);
  return borrow(managed->dl_tensor, 0, std::move(owner));
}

}  // namespace stoker
