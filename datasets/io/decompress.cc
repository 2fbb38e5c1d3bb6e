#include "datasets/io/decompress.h"

#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <array>
#include <limits>
#include <string_view>
#include <utility>

#include "datasets/format/file_names.h"
#include "datasets/format/format.h"
#include "datasets/io/archive_reader.h"
#include "datasets/io/file.h"
#include "lib/tensor/message.h"

namespace stoker {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kGzipMagic = "\x1f\x8b\x08";
// Those of zstd and its skippable frame, xz, bzip2 and lz4.
constexpr std::array kOtherMagics = {"\x28\xb5\x2f\xfd"sv, "\x50\x2a\x4d\x18"sv, "\xfd\x37\x7a\x58\x5a\x00"sv, "BZh"sv,
                                     "\x04\x22\x4d\x18"sv};

// RFC 1950: deflate, a window of at most 32 KiB, no dictionary, and a multiple of 31.
bool is_zlib_header(std::string_view head) {
  if (head.size() < 2) return false;
  const unsigned word = static_cast<unsigned char>(head[0]) * 256U + static_cast<unsigned char>(head[1]);
  return (word & 0x8F20) == 0x0800 && word % 31 == 0;
}

// ISA-L inflates several times as fast as zlib, and libarchive's gzip filter does not check the CRC.
class InflateStream final : public Stream {
 public:
  InflateStream(std::unique_ptr<Stream> compressed, Wrapper wrapper)
      : compressed_(std::move(compressed)), wrapper_(wrapper) {
    isal_inflate_init(&state_);
    start_member();
  }

  double progress() const override { return compressed_->progress(); }

 private:
  // Enough for any header, which ISA-L must see in one piece.
  static constexpr std::size_t kLeastInput = std::size_t{128} << 10;

  void start_member() {
    isal_inflate_reset(&state_);
    state_.crc_flag = wrapper_ == Wrapper::gzip ? ISAL_GZIP : ISAL_ZLIB;
  }

  void refill() {
    if (input_.size() < kLeastInput) input_ = compressed_->peek(4 * kLeastInput);
  }

  void consume(std::size_t size) {
    compressed_->skip(size);
    input_.remove_prefix(size);
  }

  // Whether another member follows. Zeros may pad a gzip file.
  bool next_member() {
    for (refill(); input_.starts_with('\0'); refill()) consume(std::min(input_.find_first_not_of('\0'), input_.size()));
    if (input_.empty()) return false;
    if (wrapper_ != Wrapper::gzip || !input_.starts_with(kGzipMagic)) {
      fail(ErrorCode::corrupt, "other bytes follow the end of the compressed data");
    }
    start_member();
    return true;
  }

  std::size_t produce(std::span<std::byte> out) override {
    const auto size = static_cast<std::uint32_t>(std::min<std::size_t>(out.size(), std::numeric_limits<int>::max()));
    state_.next_out = reinterpret_cast<std::uint8_t*>(out.data());
    state_.avail_out = size;
    while (state_.avail_out == size) {
      if (state_.block_state == ISAL_BLOCK_FINISH && !next_member()) break;
      refill();
      const bool starved = input_.empty();
      state_.next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(input_.data()));
      state_.avail_in = input_.size();
      const int status = isal_inflate(&state_);
      if (status == ISAL_INCORRECT_CHECKSUM) fail(ErrorCode::corrupt, "the compressed data fails its checksum");
      if (status != ISAL_DECOMP_OK) fail(ErrorCode::corrupt, "the compressed data is damaged");
      consume(input_.size() - state_.avail_in);
      if (starved && state_.avail_out == size && state_.block_state != ISAL_BLOCK_FINISH) {
        fail(ErrorCode::corrupt, "the compressed data is cut short");
      }
    }
    return size - state_.avail_out;
  }

  std::unique_ptr<Stream> compressed_;
  Wrapper wrapper_;
  std::string_view input_;
  inflate_state state_{};
};

}  // namespace

std::unique_ptr<Stream> inflated(std::unique_ptr<Stream> compressed, Wrapper wrapper) {
  return std::make_unique<InflateStream>(std::move(compressed), wrapper);
}

bool is_compressed(Stream& stream) {
  const std::string_view head = stream.peek(8);
  return head.starts_with(kGzipMagic) || is_zlib_header(head) ||
         std::ranges::any_of(kOtherMagics, [head](std::string_view magic) { return head.starts_with(magic); });
}

std::unique_ptr<Stream> decompressed(std::unique_ptr<Stream> stream) {
  if (!is_compressed(*stream)) return stream;
  const std::string_view head = stream->peek(8);
  if (head.starts_with(kGzipMagic)) return inflated(std::move(stream), Wrapper::gzip);
  if (is_zlib_header(head)) return inflated(std::move(stream), Wrapper::zlib);
  return ArchiveReader::decompress(std::move(stream));
}

std::unique_ptr<Stream> open_decompressed(const std::filesystem::path& path) { return decompressed(open_file(path)); }

std::unique_ptr<Stream> open_by_extension(const std::filesystem::path& path) {
  return compressor_extension(path).empty() ? open_file(path) : open_decompressed(path);
}

}  // namespace stoker
