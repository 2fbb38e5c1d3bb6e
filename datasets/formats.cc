#include "datasets/formats.h"

#include <vector>

#include "datasets/cifar/cifar.h"
#include "datasets/idx/idx.h"
#include "datasets/numpy/numpy.h"
#include "datasets/onnx/onnx.h"
#include "datasets/safetensors/safetensors.h"
#include "datasets/stoker/stoker.h"
#include "datasets/tokens/tokens.h"

namespace stoker {

std::span<const Format> all_formats() {
  // To add a format, add its row here, and its folder to FORMATS in BUILD.
  static const std::vector<Format> formats = {
      stoker_format(),   npy_format(),    npz_format(),  idx_format(),          cifar10_format(),     cifar100_format(),
      megatron_format(), tokens_format(), onnx_format(), tensor_proto_format(), safetensors_format(),
  };
  return formats;
}

}  // namespace stoker
