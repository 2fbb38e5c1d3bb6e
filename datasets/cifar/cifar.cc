#include "datasets/cifar/cifar.h"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "datasets/array/array_source.h"
#include "datasets/format/file_names.h"
#include "datasets/io/decompress.h"
#include "lib/tensor/message.h"

namespace stoker {
namespace {

constexpr std::int64_t kSide = 32;
constexpr std::uint64_t kImageBytes = 3 * kSide * kSide;

enum class Cifar : std::uint8_t { ten, hundred };

struct Label {
  std::string name;
  int classes;
};

// A record is these bytes, then the red, green and blue planes.
std::vector<Label> labels_of(Cifar kind) {
  if (kind == Cifar::ten) return {{"label", 10}};
  return {{"coarse_label", 20}, {"fine_label", 100}};
}

ArrayLayout layout_of(const std::vector<Label>& labels) {
  ArrayLayout layout{.shape = {kFree}, .item_size = labels.size() + kImageBytes};
  layout.members.push_back({.name = "image",
                            .dtype = DType::uint8,
                            .size = 1,
                            .offset = labels.size(),
                            .axes = {{3, kSide * kSide}, {kSide, kSide}, {kSide, 1}}});
  for (std::size_t i = 0; i < labels.size(); ++i) {
    layout.members.push_back({.name = labels[i].name, .dtype = DType::uint8, .size = 1, .offset = i});
  }
  return layout;
}

// The files have no header, so the range of the labels is all that tells them from other bytes.
class CifarSource final : public Source {
 public:
  CifarSource(std::unique_ptr<Stream> stream, Cifar kind)
      : labels_(labels_of(kind)), records_(array_source({layout_of(labels_), std::move(stream)}, false)) {}

  std::optional<Chunk> next() override {
    std::optional<Chunk> chunk = records_->next();
    if (!chunk) return chunk;
    chunk->decode = [decode = std::move(chunk->decode), labels = labels_, first = done_] {
      Columns block = decode();
      for (std::size_t i = 0; i < labels.size(); ++i) check(labels[i], block[i + 1].second, first);
      return block;
    };
    done_ += chunk->bytes / (labels_.size() + kImageBytes);
    return chunk;
  }

 private:
  static void check(const Label& label, const Column& column, std::uint64_t first) {
    for (std::int64_t row = 0; row < column.size(); ++row) {
      const int value = std::to_integer<int>(column.bytes()[row]);
      if (value < label.classes) continue;
      fail(ErrorCode::corrupt, "record ", first + row, ": its ", label.name, " is ", value, ", and this CIFAR has ",
           label.classes, " classes");
    }
  }

  std::vector<Label> labels_;
  std::unique_ptr<Source> records_;
  std::uint64_t done_ = 0;
};

bool is_cifar10(const std::filesystem::path& path) {
  const std::string name = plain_name(path);
  return name == "test_batch.bin" || (name.starts_with("data_batch_") && name.ends_with(".bin"));
}

// Token files have these names too.
bool is_cifar100(const std::filesystem::path& path) {
  const std::string name = plain_name(path);
  if (name != "train.bin" && name != "test.bin") return false;
  constexpr std::size_t kRecord = kImageBytes + 2;
  const std::unique_ptr<Stream> stream = open_by_extension(path);
  const std::string_view head = stream->peek(64 * kRecord);
  for (std::size_t at = 0; at + 1 < head.size(); at += kRecord) {
    if (static_cast<unsigned char>(head[at]) >= 20 || static_cast<unsigned char>(head[at + 1]) >= 100) return false;
  }
  return !head.empty() && stream->remaining().value_or(head.size()) % kRecord == 0;
}

std::unique_ptr<Source> read_cifar(std::unique_ptr<Stream> stream, Cifar kind) {
  if (stream->at_end()) fail(ErrorCode::corrupt, "the file is empty");
  return std::make_unique<CifarSource>(std::move(stream), kind);
}

Opener opener(Cifar kind) {
  return [kind](const std::filesystem::path& path, const SourceOptions&) {
    return read_cifar(open_by_extension(path), kind);
  };
}

}  // namespace

Format cifar10_format() { return {.name = "cifar10", .recognizes = is_cifar10, .open = opener(Cifar::ten)}; }

Format cifar100_format() { return {.name = "cifar100", .recognizes = is_cifar100, .open = opener(Cifar::hundred)}; }

}  // namespace stoker
