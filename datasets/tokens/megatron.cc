#include <array>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "datasets/format/file_names.h"
#include "datasets/io/file.h"
#include "datasets/io/listing.h"
#include "datasets/tokens/tokens.h"
#include "lib/storage/mapping.h"
#include "lib/tensor/bits.h"
#include "lib/tensor/message.h"

namespace stoker {
namespace {

constexpr std::string_view kMagic("MMIDIDX\0\0", 9);
constexpr std::size_t kHeaderBytes = 34;
// By their codes, from 1.
constexpr std::array kDTypes = {DType::uint8, DType::int8,    DType::int16,   DType::int32,
                                DType::int64, DType::float64, DType::float32, DType::uint16};

// After the header come an int32 length for each sequence, an int64 offset for each, the int64 numbers of
// the sequences that start documents (with the count of sequences last), and perhaps an int8 mode for each.
class Index {
 public:
  explicit Index(SharedBytes index) : index_(std::move(index)) {
    const std::span<const std::byte> bytes = index_.bytes;
    if (bytes.size() < kHeaderBytes || !as_text(bytes).starts_with(kMagic))
      reject("is not Megatron's, or is cut short");
    if (load<std::uint64_t>(&bytes[9]) != 1) fail(ErrorCode::unsupported, "its .idx file is not of version 1");
    const std::size_t code = std::to_integer<std::size_t>(bytes[17]) - 1;
    if (code >= kDTypes.size()) reject("has an unknown dtype");
    dtype_ = kDTypes[code];
    sequences_ = load<std::uint64_t>(&bytes[18]);
    starts_ = load<std::uint64_t>(&bytes[26]);
    if (sequences_ > bytes.size() || starts_ > bytes.size() || bytes.size() < modes_at()) reject("is cut short");
    if (has_modes() && bytes.size() != modes_at() + sequences_) reject("has more bytes than it counts");
    for (std::uint64_t i = 0; i < starts_; ++i) {
      if (start(i) > sequences_ || (i > 0 && start(i) < start(i - 1))) reject("has documents out of order");
      grouped_ |= start(i) != i;
    }
  }

  DType dtype() const { return dtype_; }
  std::uint64_t sequences() const { return sequences_; }
  std::uint64_t starts() const { return starts_; }
  // Whether documents and sequences differ.
  bool grouped() const { return grouped_; }
  bool has_modes() const { return index_.bytes.size() > modes_at(); }

  std::int32_t length(std::uint64_t i) const { return load<std::int32_t>(at(kHeaderBytes + 4 * i)); }
  std::uint64_t offset(std::uint64_t i) const { return load<std::uint64_t>(at(kHeaderBytes + 4 * sequences_ + 8 * i)); }
  std::uint64_t start(std::uint64_t i) const { return load<std::uint64_t>(at(kHeaderBytes + 12 * sequences_ + 8 * i)); }
  Tensor modes(std::uint64_t first, std::int64_t count) const {
    return {DType::int8, {count}, index_.bytes.subspan(modes_at() + first, count), index_.owner};
  }

 private:
  [[noreturn]] static void reject(std::string_view cause) { fail(ErrorCode::corrupt, "its .idx file ", cause); }
  const std::byte* at(std::uint64_t position) const { return &index_.bytes[position]; }
  std::uint64_t modes_at() const { return kHeaderBytes + 12 * sequences_ + 8 * starts_; }

  SharedBytes index_;
  DType dtype_{};
  std::uint64_t sequences_ = 0;
  std::uint64_t starts_ = 0;
  bool grouped_ = false;
};

class MegatronSource final : public Source {
 public:
  MegatronSource(std::unique_ptr<Stream> tokens, SharedBytes index)
      : tokens_(std::move(tokens)), index_(std::move(index)), width_(dtype_info(index_.dtype()).bits / 8) {}

  std::optional<Chunk> next() override {
    if (finished_) return std::nullopt;
    const std::uint64_t first = sequence_;
    std::vector<std::int64_t> offsets{0};
    std::vector<std::int64_t> documents;
    for (; sequence_ < index_.sequences() && offsets.back() * width_ + 8 * offsets.size() < kChunkBytes * 3 / 4;
         ++sequence_) {
      if (index_.length(sequence_) < 0 || index_.offset(sequence_) != position_ + offsets.back() * width_) {
        fail(ErrorCode::corrupt, "sequence ", sequence_, ": the .idx file does not place it after the one before");
      }
      offsets.push_back(offsets.back() + index_.length(sequence_));
      while (document_ + 1 < index_.starts() && index_.start(document_ + 1) <= sequence_) ++document_;
      documents.push_back(static_cast<std::int64_t>(document_));
    }
    const SharedBytes tokens = tokens_->take(offsets.back() * width_, message("the part from sequence ", first, " on"));
    position_ += tokens.bytes.size();
    finished_ = sequence_ == index_.sequences();
    if (finished_ && !tokens_->at_end()) fail(ErrorCode::corrupt, "it holds more tokens than its .idx file counts");

    auto decode = [index = index_, tokens, first, offsets = std::move(offsets), documents = std::move(documents)] {
      Columns block{{"", Column::ragged({index.dtype(), {offsets.back()}, tokens.bytes, tokens.owner}, offsets)}};
      if (index.grouped()) block.emplace_back(".document", Column::stacked(Tensor::of(documents)));
      if (index.has_modes()) block.emplace_back(".mode", Column::stacked(index.modes(first, std::ssize(documents))));
      return block;
    };
    return Chunk{std::move(decode), tokens.bytes.size(), tokens_->progress()};
  }

 private:
  std::unique_ptr<Stream> tokens_;
  Index index_;
  std::uint64_t width_;
  std::uint64_t sequence_ = 0;
  std::uint64_t document_ = 0;
  std::uint64_t position_ = 0;
  bool finished_ = false;
};

// The file beside this one with the other extension, in the same case.
std::filesystem::path partner(std::filesystem::path path, const char* lower, const char* upper) {
  const bool capitals = path.extension() == ".BIN" || path.extension() == ".IDX";
  return path.replace_extension(capitals ? upper : lower);
}

std::filesystem::path index_of(const std::filesystem::path& path) { return partner(path, ".idx", ".IDX"); }

bool is_megatron(const std::filesystem::path& path) {
  return plain_name(path).ends_with(".bin") && is_file(index_of(path));
}

std::filesystem::path tokens_of(const std::filesystem::path& path) {
  if (!plain_name(path).ends_with(".idx") || !is_file(path) || open_file(path)->peek(kMagic.size()) != kMagic)
    return {};
  return partner(path, ".bin", ".BIN");
}

std::unique_ptr<Source> open_megatron(const std::filesystem::path& path, const SourceOptions& options) {
  if (options.eos || options.chunk != 0) {
    fail(ErrorCode::invalid_argument, "its .idx file says where rows end. To ignore that, pass --format tokens.");
  }
  std::unique_ptr<Stream> tokens = open_file(path);
  SharedBytes index = map_file(index_of(path));
  if (options.dtype) {
    const DType dtype = Index(index).dtype();
    if (dtype != *options.dtype) {
      fail(ErrorCode::mismatch, "its .idx file says that the tokens are ", dtype, ", not ", *options.dtype,
           ". To change their dtype pass --cast.");
    }
  }
  return std::make_unique<MegatronSource>(std::move(tokens), std::move(index));
}

}  // namespace

Format megatron_format() {
  return {
      .name = "megatron",
      .holds_tokens = true,
      .recognizes = is_megatron,
      .belongs_to = tokens_of,
      .lone_field = file_stem,
      .open = open_megatron,
  };
}

}  // namespace stoker
