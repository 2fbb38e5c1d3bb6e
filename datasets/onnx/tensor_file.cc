#include "datasets/format/blocks.h"
#include "datasets/format/file_names.h"
#include "datasets/onnx/onnx.h"
#include "datasets/weights/weights.h"
#include "lib/interop/proto_values.h"
#include "lib/storage/mapping.h"
#include "lib/tensor/bits.h"
#include "lib/tensor/message.h"
#include "stoker/limits.h"

namespace stoker {
namespace {

// Hands out the slices along a tensor's first dimension.
class SliceSource final : public Source {
 public:
  explicit SliceSource(Tensor rows) : rows_(std::move(rows)) {}

  std::optional<Chunk> next() override {
    const std::int64_t total = rows_.shape()[0];
    if (std::exchange(started_, true) && done_ == total) return std::nullopt;
    const std::size_t row_bytes = rows_.bytes().size() / std::max<std::int64_t>(total, 1);
    const std::int64_t most = row_bytes == 0 ? total : static_cast<std::int64_t>(divide_up(kChunkBytes, row_bytes));
    const std::int64_t count = std::min(most, total - done_);
    auto decode = [rows = rows_, first = done_, count] {
      return Columns{{"", Column::stacked(rows.slice(first, count))}};
    };
    done_ += count;
    return Chunk{std::move(decode), count * row_bytes, share_of(done_, total)};
  }

 private:
  Tensor rows_;
  std::int64_t done_ = 0;
  bool started_ = false;
};

std::string field_name(const std::filesystem::path& path) {
  interop::TensorProto proto;
  interop::parse_apart(map_file(path), proto);
  return proto.name().empty() ? file_stem(path) : proto.name();
}

std::unique_ptr<Source> open_tensor(const std::filesystem::path& path, const SourceOptions& options) {
  interop::TensorProto proto;
  const auto raw = interop::parse_apart(map_file(path), proto);
  auto folder = interop::ModelFolder::of(path);
  const Tensor tensor = interop::read_values(proto, raw, &folder);
  if (options.one_row || tensor.shape().rank() == 0) return source_of(as_one_row({{"", tensor}}));
  return std::make_unique<SliceSource>(tensor);
}

Tensor stack(const Dataset& dataset, const Field& field) {
  const Shape shape = field.shape.stacked(dataset.size());
  if (!is_text(field.dtype) && byte_size(field.dtype, shape) > kMaxHeaderBytes) {
    fail(ErrorCode::limit, "field ", in_quotes(field.name),
         " is past the 2 GiB that a TensorProto can hold. Export it as .npy.");
  }
  const Column column = std::move(dataset.columns(0, dataset.size()).front().second);
  const std::int64_t each = field.shape.size();
  if (is_text(field.dtype)) {
    std::vector<std::string_view> texts;
    for (std::int64_t row = 0; row < column.size(); ++row) {
      const Tensor values = column[row];
      for (std::int64_t i = 0; i < each; ++i) texts.push_back(values.text(i));
    }
    return Tensor::of_texts(texts, shape, field.dtype);
  }
  if (each * dtype_info(field.dtype).bits % 8 == 0) return Tensor(field.dtype, shape, column.bytes()).clone();
  const Tensor packed = Tensor::zeros(field.dtype, shape);
  for (std::int64_t row = 0; row < column.size(); ++row) {
    copy_nibbles(column.bytes(row).data(), 0, packed.mutable_bytes().data(), row * each, each);
  }
  return packed;
}

void write_tensor(const Dataset& dataset, Destination& destination) {
  if (dataset.schema().size() != 1) {
    fail(ErrorCode::mismatch, "a TensorProto holds one field, and the dataset has ", dataset.schema().size(),
         ". Choose one with --fields.");
  }
  const Field& field = dataset.schema()[0];
  const bool whole = destination.options().one_row;
  if (!whole && (field.optional || !field.shape.is_fixed())) {
    fail(ErrorCode::mismatch, "field ", in_quotes(field.name), " is ", field.type(),
         ", so its rows do not make one tensor");
  }
  destination.file().write_text(to_tensor_proto(whole ? dataset[0].at(field.name) : stack(dataset, field), field.name));
}

}  // namespace

Format tensor_proto_format() {
  return {.name = "tensorproto",
          .extensions = {".pb"},
          .seeks = true,
          .lone_field = field_name,
          .open = open_tensor,
          .sink = write_tensor};
}

}  // namespace stoker
