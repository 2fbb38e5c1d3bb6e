#include "datasets/io/stored_member.h"

#include <isa-l/crc.h>

#include <algorithm>
#include <utility>

#include "lib/tensor/bits.h"
#include "lib/tensor/message.h"

namespace stoker {
namespace {

class StoredMember final : public Stream {
 public:
  StoredMember(std::unique_ptr<Stream> archive, std::uint64_t size, std::uint32_t crc)
      : archive_(std::move(archive)), left_(size), expected_crc_(crc) {}

  double progress() const override { return archive_->progress(); }

 private:
  std::size_t produce(std::span<std::byte> out) override {
    const std::size_t wanted = std::min(out.size(), left_);
    if (archive_->read(out.first(wanted)) < wanted) fail(ErrorCode::corrupt, "the zip archive is cut short");
    crc_ = crc32_gzip_refl(crc_, reinterpret_cast<const unsigned char*>(out.data()), wanted);
    left_ -= wanted;
    if (left_ == 0 && crc_ != expected_crc_) fail(ErrorCode::corrupt, "the zip archive is damaged: bad CRC");
    return wanted;
  }
  std::optional<std::uint64_t> unproduced() const override { return left_; }

  std::unique_ptr<Stream> archive_;
  std::uint64_t left_;
  std::uint32_t expected_crc_;
  std::uint32_t crc_ = 0;
};

}  // namespace

// The local header (APPNOTE 4.3.7) is 30 bytes, then a name and extra fields, whose lengths end those 30.
std::unique_ptr<Stream> open_stored_member(const Reopen& reopen, std::uint64_t offset, std::uint64_t size) {
  constexpr std::size_t kFixed = 30;
  constexpr unsigned kEncryptedOrCrcAfter = 0b1001;
  const std::uint64_t looked_at = std::min<std::uint64_t>(offset, 1024);
  std::unique_ptr<Stream> archive = reopen(offset - looked_at);
  const SharedBytes before = archive->take(looked_at, "the member's header");
  const std::size_t start = as_text(before.bytes).rfind("PK\3\4");
  if (start == std::string_view::npos || looked_at - start < kFixed) return nullptr;
  const auto word = [&](std::size_t at) { return load<std::uint16_t>(&before.bytes[start + at]); };
  if (start + kFixed + word(26) + word(28) != looked_at || (word(6) & kEncryptedOrCrcAfter) != 0 || word(8) != 0)
    return nullptr;
  return std::make_unique<StoredMember>(std::move(archive), size, load<std::uint32_t>(&before.bytes[start + 14]));
}

}  // namespace stoker
