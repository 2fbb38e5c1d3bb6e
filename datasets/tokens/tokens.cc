#include "datasets/tokens/tokens.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "datasets/format/file_names.h"
#include "datasets/format/records.h"
#include "datasets/io/decompress.h"
#include "lib/tensor/bits.h"
#include "lib/tensor/message.h"
#include "stoker/limits.h"
#include "stoker/number.h"

namespace stoker {
namespace {

constexpr std::int64_t kDefaultChunk = 2048;

struct Header {
  DType dtype;
  std::uint64_t tokens;
};

// llm.c's header is 256 int32, of which the first are a magic number, a version and the count of tokens.
std::optional<Header> read_llmc_header(Stream& stream) {
  struct Model {
    std::int32_t magic;
    std::int32_t version;
    DType dtype;
  };
  const std::span<const std::byte> head = bytes_of(stream.peek(8));
  for (const Model& model : {Model{20240520, 1, DType::uint16}, Model{20240801, 7, DType::uint32}}) {
    if (head.size() < 8 || load<std::int32_t>(head.data()) != model.magic) continue;
    const auto version = load<std::int32_t>(&head[4]);
    if (version != model.version) fail(ErrorCode::unsupported, "llm.c's header has the unknown version ", version);
    return Header{model.dtype, load<std::uint32_t>(&stream.take(1024, "llm.c's header").bytes[8])};
  }
  return std::nullopt;
}

// Adds the position after each `eos`. Testing a block at a time lets the compiler use vectors.
template <typename Token>
void find_ends(std::span<const std::byte> bytes, Token eos, std::vector<std::int64_t>& ends) {
  constexpr std::int64_t kBlock = 64 / sizeof(Token);
  const auto count = static_cast<std::int64_t>(bytes.size() / sizeof(Token));
  const auto is_eos = [&](std::int64_t i) { return load<Token>(&bytes[i * sizeof(Token)]) == eos; };
  for (std::int64_t first = 0; first < count; first += kBlock) {
    if (first + kBlock <= count) {
      Token found = 0;
#pragma GCC unroll 1
      for (std::int64_t i = 0; i < kBlock; ++i) found |= is_eos(first + i) ? ~Token{0} : 0;
      if (found == 0) continue;
    }
    for (std::int64_t i = first; i < std::min(first + kBlock, count); ++i) {
      if (is_eos(i)) ends.push_back(i + 1);
    }
  }
}

class TokenSource final : public Source {
 public:
  TokenSource(std::unique_ptr<Stream> stream, DType dtype, std::optional<std::uint64_t> claimed,
              const SourceOptions& options)
      : stream_(std::move(stream)),
        dtype_(dtype),
        width_(dtype_info(dtype).bits / 8),
        claimed_(claimed),
        warn_(options.warn) {
    const DTypeKind kind = dtype_info(dtype).kind;
    if (width_ == 0 || (options.eos && kind != DTypeKind::signed_integer && kind != DTypeKind::unsigned_integer)) {
      fail(ErrorCode::invalid_argument, "tokens cannot be of ", dtype);
    }
    if (options.eos && !write_number(dtype, eos_.emplace().data(), 0, *options.eos)) {
      fail(ErrorCode::invalid_argument, "--eos ", *options.eos, " does not fit in ", dtype);
    }
    if (options.chunk < 0 || options.chunk > kMaxRecordBytes) fail(ErrorCode::limit, "--chunk is out of range");
    if (options.chunk > 0) length_ = options.chunk;
    if (options.one_row) length_ = static_cast<std::int64_t>(kMaxTensorBytes / width_);
    if (claimed) stream_->expect(*claimed * width_, "what the header counts");
  }

  std::optional<Chunk> next() override {
    ByteBuffer buffer = std::exchange(carried_, {});
    std::vector<std::int64_t> offsets{0};
    eos_ ? read_documents(buffer, offsets) : read_chunks(buffer, offsets);
    if (offsets.size() == 1) return std::nullopt;
    const std::uint64_t size = buffer.size();
    auto decode = [dtype = dtype_, tokens = share(std::move(buffer)), offsets = std::move(offsets)] {
      return Columns{{"", Column::ragged({dtype, {offsets.back()}, tokens.bytes, tokens.owner}, offsets)}};
    };
    return Chunk{std::move(decode), size, stream_->progress()};
  }

 private:
  // Returns false at the end.
  bool read(ByteBuffer& buffer, std::uint64_t tokens) {
    const std::uint64_t size = stream_->append_to(buffer, tokens * width_);
    read_ += size / width_;
    if (size == tokens * width_) return true;
    if (size % width_ != 0) {
      fail(ErrorCode::corrupt, "the file ends inside token ", read_, ": it is cut short, or not of ", dtype_);
    }
    if (claimed_ && *claimed_ != read_) {
      fail(ErrorCode::corrupt, "the header counts ", *claimed_, " tokens, and the file holds ", read_);
    }
    return false;
  }

  std::int64_t tokens_in(const ByteBuffer& buffer) const { return static_cast<std::int64_t>(buffer.size() / width_); }

  void read_chunks(ByteBuffer& buffer, std::vector<std::int64_t>& offsets) {
    read(buffer, std::max<std::uint64_t>(kChunkBytes / width_ / length_, 1) * length_);
    const std::int64_t count = tokens_in(buffer);
    while (offsets.back() < count) offsets.push_back(std::min(offsets.back() + length_, count));
  }

  void read_documents(ByteBuffer& buffer, std::vector<std::int64_t>& offsets) {
    for (bool more = true; more && offsets.size() == 1;) {
      if (buffer.size() > kMaxDelimitedBytes) {
        fail(ErrorCode::limit, "the document at token ", read_ - tokens_in(buffer), " is longer than ",
             kMaxDelimitedBytes, " bytes. Is --eos right?");
      }
      const std::int64_t searched = tokens_in(buffer);
      more = read(buffer, kChunkBytes * 3 / 4 / width_);
      search(buffer.bytes().subspan(searched * width_), offsets);
      for (std::size_t i = 1; i < offsets.size(); ++i) offsets[i] += searched;
      seen_eos_ |= offsets.size() > 1;
      if (!more && !seen_eos_ && tokens_in(buffer) > 0 && warn_) {
        warn_(message("the --eos token never occurs, so all ", read_,
                      " tokens are one row. Are --eos and --dtype right?"));
      }
      if (!more && offsets.back() < tokens_in(buffer)) offsets.push_back(tokens_in(buffer));
    }
    carried_.append(buffer.bytes().subspan(offsets.back() * width_));
    buffer.truncate(offsets.back() * width_);
  }

  void search(std::span<const std::byte> bytes, std::vector<std::int64_t>& ends) const {
    if (width_ == 1) find_ends(bytes, load<std::uint8_t>(eos_->data()), ends);
    if (width_ == 2) find_ends(bytes, load<std::uint16_t>(eos_->data()), ends);
    if (width_ == 4) find_ends(bytes, load<std::uint32_t>(eos_->data()), ends);
    if (width_ == 8) find_ends(bytes, load<std::uint64_t>(eos_->data()), ends);
  }

  std::unique_ptr<Stream> stream_;
  DType dtype_;
  std::uint64_t width_;
  std::optional<std::uint64_t> claimed_;
  std::function<void(const std::string&)> warn_;
  std::optional<std::array<std::byte, 8>> eos_;
  bool seen_eos_ = false;
  std::int64_t length_ = kDefaultChunk;
  std::uint64_t read_ = 0;
  ByteBuffer carried_;  // The start of a document whose end is still to come.
};

std::unique_ptr<Source> read_tokens(std::unique_ptr<Stream> stream, const SourceOptions& options) {
  if (int{options.eos.has_value()} + int{options.chunk != 0} + int{options.one_row} > 1) {
    fail(ErrorCode::invalid_argument, "only one of --eos, --chunk and --one-row can say where rows end");
  }
  if (stream->at_end()) fail(ErrorCode::corrupt, "the file is empty");
  if (stream->peek(6) == "\x93NUMPY") {
    fail(ErrorCode::mismatch,
         "this is a NumPy file, whose header is no tokens. Pack it with --format npy, or save "
         "the array with tofile() to cut it into rows.");
  }
  if (const std::optional<Header> header = read_llmc_header(*stream)) {
    if (options.dtype && options.dtype != header->dtype) {
      fail(ErrorCode::mismatch, "llm.c's header says that the tokens are ", header->dtype, ", not ", *options.dtype);
    }
    return std::make_unique<TokenSource>(std::move(stream), header->dtype, header->tokens, options);
  }
  if (!options.dtype) {
    fail(ErrorCode::invalid_argument,
         "the file does not say what it holds. For raw tokens pass --dtype, such as "
         "--dtype uint16; for anything else, --format.");
  }
  return std::make_unique<TokenSource>(std::move(stream), *options.dtype, std::nullopt, options);
}

std::unique_ptr<Source> open_tokens(const std::filesystem::path& path, const SourceOptions& options) {
  SourceOptions own = options;
  if (options.warn)
    own.warn = [path, warn = options.warn](const std::string& text) { warn(message(path, ": ", text)); };
  return read_tokens(open_by_extension(path), own);
}

}  // namespace

Format tokens_format() {
  return {
      .name = "tokens",
      .extensions = {".bin"},
      .holds_tokens = true,
      .lone_field = file_stem,
      .open = open_tokens,
  };
}

}  // namespace stoker
