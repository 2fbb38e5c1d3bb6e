#include "lib/storage/preamble.h"

#include <algorithm>

#include "lib/tensor/bits.h"
#include "lib/tensor/message.h"
#include "lib/tensor/shared_bytes.h"
#include "stoker/limits.h"

namespace stoker {
namespace {

constexpr std::size_t kVersionAt = 8;
constexpr std::size_t kHeaderAt = 16;
constexpr std::size_t kChecksumAt = 56;

static_assert(sizeof(Preamble) == 32);

}  // namespace

std::array<std::byte, kPreambleSize> encode_preamble(std::string_view magic, const Preamble& preamble) {
  std::array<std::byte, kPreambleSize> bytes{};
  std::ranges::copy(bytes_of(magic), bytes.begin());
  store(&bytes[kVersionAt], kFormatVersion);
  store(&bytes[kHeaderAt], preamble);
  store(&bytes[kChecksumAt], hash64(std::span(bytes).first(kChecksumAt)));
  return bytes;
}

Preamble decode_preamble(std::string_view magic, const std::filesystem::path& path, std::span<const std::byte> start,
                         std::uint64_t file_size) {
  if (start.empty()) fail_damaged(path, "the file is empty");
  const std::size_t comparable = std::min(start.size(), magic.size());
  if (!std::ranges::equal(start.first(comparable), bytes_of(magic).first(comparable))) {
    fail_damaged(path, magic == kShardMagic ? "not a Stoker shard" : "not a Stoker manifest");
  }
  if (start.size() < kPreambleSize) fail_damaged(path, message("the file is cut short, at ", start.size(), " bytes"));

  // Every version keeps the magic, the version and this checksum where they are.
  const auto version = load<std::uint32_t>(&start[kVersionAt]);
  const std::string newer = version > kFormatVersion
                                ? message("format version ", version, " is newer than this release's ", kFormatVersion)
                                : "";
  if (load<std::uint64_t>(&start[kChecksumAt]) != hash64(start.first(kChecksumAt))) {
    fail_damaged(path, message("checksum mismatch in the preamble", newer.empty() ? "" : ", whose ", newer));
  }
  if (!newer.empty()) fail(ErrorCode::unsupported, path, ": ", newer, ". Upgrade Stoker.");
  if (version == 0) fail_damaged(path, "there is no format version 0");

  const auto preamble = load<Preamble>(&start[kHeaderAt]);
  if (preamble.header_size > kMaxHeaderBytes) {
    fail(ErrorCode::limit, path, ": the header is past the limit of ", kMaxHeaderBytes, " bytes");
  }
  std::uint64_t expected = 0;
  if (preamble.header_offset < kPreambleSize ||
      __builtin_add_overflow(preamble.header_offset, preamble.header_size, &expected)) {
    fail_damaged(path, "the header lies outside the file");
  }
  if (file_size != expected) {
    fail_damaged(path, message(file_size < expected ? "the file is cut short" : "the file has grown", ": it has ",
                               file_size, " bytes, not ", expected));
  }
  return preamble;
}

void fail_damaged(const std::filesystem::path& path, std::string_view cause) {
  const bool rebuildable = path.filename() == kManifestName;
  fail(ErrorCode::corrupt, path, ": ", cause, ". Restore this file from a copy, or ",
       rebuildable ? "rebuild it with `stoker repair`." : "pack the dataset again.");
}

}  // namespace stoker
