#include "datasets/formats.h"

#include <vector>

#include "datasets/caffe/caffe.h"
#include "datasets/cifar/cifar.h"
#include "datasets/folders/folders.h"
#include "datasets/idx/idx.h"
#include "datasets/jsonl/jsonl.h"
#include "datasets/mds/mds.h"
#include "datasets/numpy/numpy.h"
#include "datasets/onnx/onnx.h"
#include "datasets/safetensors/safetensors.h"
#include "datasets/stoker/stoker.h"
#include "datasets/tfrecord/tfrecord.h"
#include "datasets/tokens/tokens.h"
#include "datasets/webdataset/webdataset.h"

namespace stoker {

std::span<const Format> all_formats() {
  // To add a format, add its row here, and its folder to FORMATS in BUILD.
  static const std::vector<Format> formats = {
      stoker_format(),      npy_format(),          npz_format(),         tfrecord_format(), lmdb_format(),
      binaryproto_format(), webdataset_format(),   idx_format(),         cifar10_format(),  cifar100_format(),
      megatron_format(),    tokens_format(),       jsonl_format(),       mds_format(),      folders_format(),
      onnx_format(),        tensor_proto_format(), safetensors_format(),
  };
  return formats;
}

}  // namespace stoker
