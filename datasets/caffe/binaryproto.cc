#include <utility>
#include <vector>

#include "datasets/array/array_source.h"
#include "datasets/caffe/caffe.h"
#include "datasets/caffe/caffe.pb.h"
#include "datasets/format/file_names.h"
#include "lib/interop/wire.h"
#include "lib/storage/mapping.h"
#include "lib/tensor/message.h"

namespace stoker {
namespace {

// As in Caffe, the older four dimensions win.
Shape shape_of(const caffe::BlobProto& blob) {
  if (blob.has_num() || blob.has_channels() || blob.has_height() || blob.has_width()) {
    return {blob.num(), blob.channels(), blob.height(), blob.width()};
  }
  if (!blob.has_shape()) fail(ErrorCode::corrupt, "it has no shape: it is empty, cut short, or not a BlobProto");
  return Shape::parse(blob.shape());
}

std::unique_ptr<Source> open_blob(const std::filesystem::path& path, const SourceOptions& options) {
  const auto blob = std::make_shared<caffe::BlobProto>();
  interop::parse(map_file(path).text(), *blob, "a BlobProto");
  const Shape shape = shape_of(*blob);
  std::vector<Array> arrays;
  const auto add = [&]<typename T>(const std::string& name, const google::protobuf::RepeatedField<T>& values) {
    if (values.size() != shape.size()) {
      fail(ErrorCode::corrupt, "its shape is ", shape, ", and it has ", values.size(),
           name.empty() ? " values" : " diffs");
    }
    const ArrayLayout layout{shape, {{.dtype = dtype_of<T>(), .size = sizeof(T)}}, sizeof(T)};
    arrays.push_back({layout, open_memory({std::as_bytes(std::span(values.data(), values.size())), Blob(blob)}), name});
  };
  blob->double_data().empty() ? add("", blob->data()) : add("", blob->double_data());
  if (!blob->double_diff().empty()) {
    add(".diff", blob->double_diff());
  } else if (!blob->diff().empty()) {
    add(".diff", blob->diff());
  }
  return array_source(std::move(arrays), options.one_row || shape.rank() == 0);
}

}  // namespace

Format binaryproto_format() {
  return {
      .name = "binaryproto", .extensions = {".binaryproto"}, .seeks = true, .lone_field = file_stem, .open = open_blob};
}

}  // namespace stoker
