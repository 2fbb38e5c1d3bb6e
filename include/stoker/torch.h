#pragma once

#include <torch/data/example.h>
#include <torch/types.h>
#include <torch/version.h>

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "stoker/batch.h"
#include "stoker/error.h"

// Tensors and batches to and from libtorch. Header-only: your program links libtorch, and Stoker does not.
namespace stoker {

// The dtypes that this release of libtorch shares with Stoker.
inline constexpr std::pair<DType, torch::ScalarType> kTorchTypes[] = {
    {DType::boolean, torch::kBool},
    {DType::uint8, torch::kUInt8},
    {DType::int8, torch::kInt8},
    {DType::int16, torch::kInt16},
    {DType::int32, torch::kInt32},
    {DType::int64, torch::kInt64},
    {DType::float16, torch::kFloat16},
    {DType::bfloat16, torch::kBFloat16},
    {DType::float32, torch::kFloat32},
    {DType::float64, torch::kFloat64},
    {DType::complex64, torch::kComplexFloat},
    {DType::complex128, torch::kComplexDouble},
#if TORCH_VERSION_MAJOR * 100 + TORCH_VERSION_MINOR >= 203
    {DType::uint16, torch::ScalarType::UInt16},
    {DType::uint32, torch::ScalarType::UInt32},
    {DType::uint64, torch::ScalarType::UInt64},
    {DType::float8_e4m3fn, torch::ScalarType::Float8_e4m3fn},
    {DType::float8_e4m3fnuz, torch::ScalarType::Float8_e4m3fnuz},
    {DType::float8_e5m2, torch::ScalarType::Float8_e5m2},
    {DType::float8_e5m2fnuz, torch::ScalarType::Float8_e5m2fnuz},
#endif
};

// Shares a writable tensor's bytes, and keeps them alive. A read-only one is copied, since libtorch would
// let you write to the mapping. An undefined tensor stays undefined.
inline torch::Tensor to_torch(const Tensor& tensor) {
  if (!tensor.defined()) return {};
  for (const auto& [dtype, torch_type] : kTorchTypes) {
    if (dtype != tensor.dtype()) continue;
    const Tensor shared = tensor.writable() ? tensor : tensor.clone();
    return torch::from_blob(
        shared.mutable_bytes().data(), {shared.shape().begin(), shared.shape().end()},
        [owner = shared.owner()](void*) {}, torch::dtype(torch_type));
  }
  throw Error(ErrorCode::unsupported, "this release of libtorch has no " +
                                          std::string(dtype_info(tensor.dtype()).name) +
                                          ". Add a cast stage, or leave the field out.");
}

// Every field, stacked. Under Collate::stack nothing is copied.
inline std::map<std::string, torch::Tensor> to_torch(const Batch& batch) {
  std::map<std::string, torch::Tensor> tensors;
  for (const Batch::Entry& entry : batch.entries()) tensors.emplace(entry.name, to_torch(batch.tensor(entry.name)));
  return tensors;
}

inline std::vector<torch::data::TensorExample> to_torch(const TensorExampleVector& examples) {
  std::vector<torch::data::TensorExample> converted;
  converted.reserve(examples.size());
  for (const TensorExample& example : examples) converted.emplace_back(to_torch(example.data));
  return converted;
}

// Shares a contiguous CPU tensor's bytes, and copies any other.
inline Tensor from_torch(const torch::Tensor& tensor) {
  if (!tensor.defined()) return {};
  for (const auto& [dtype, torch_type] : kTorchTypes) {
    if (torch_type != tensor.scalar_type()) continue;
    const torch::Tensor plain = tensor.detach().cpu().resolve_conj().resolve_neg().contiguous();
    return {dtype, Shape(std::span(plain.sizes().data(), plain.sizes().size())),
            std::span(static_cast<std::byte*>(plain.data_ptr()), plain.nbytes()), Blob::make<torch::Tensor>(plain)};
  }
  throw Error(ErrorCode::unsupported, std::string("Stoker has no dtype for ") + c10::toString(tensor.scalar_type()));
}

inline TensorExampleVector from_torch(const std::vector<torch::data::TensorExample>& examples) {
  TensorExampleVector converted;
  for (const torch::data::TensorExample& example : examples) converted.push_back(from_torch(example.data));
  return converted;
}

}  // namespace stoker
