#include "datasets/caffe/lmdb_guard.h"

#include <bit>
#include <cstdint>
#include <vector>

#include "lib/tensor/bits.h"
#include "lib/tensor/message.h"
#include "lib/tensor/shared_bytes.h"
#include "stoker/interrupt.h"

namespace stoker {
namespace {

// Offsets in a page of a 64-bit file, from LMDB's MDB_page, MDB_meta and MDB_node.
constexpr std::size_t kPageFlags = 10;
constexpr std::size_t kPageLower = 12;
constexpr std::size_t kPageHeaderBytes = 16;
constexpr std::size_t kMetaPageSize = 40;
constexpr std::size_t kMetaMainFlags = 92;
constexpr std::size_t kMetaMainDepth = 94;
constexpr std::size_t kMetaMainEntries = 120;
constexpr std::size_t kMetaMainRoot = 128;
constexpr std::size_t kMetaLastPage = 136;
constexpr std::size_t kMetaTransaction = 144;
constexpr std::size_t kMetaBytes = 152;
constexpr std::size_t kNodeFlags = 4;
constexpr std::size_t kNodeKeySize = 6;
constexpr std::size_t kNodeHeaderBytes = 8;

constexpr std::string_view kMagic = "\xDE\xC0\xEF\xBE";
constexpr std::uint16_t kBranchPage = 1;
constexpr std::uint16_t kLeafPage = 2;
constexpr std::uint16_t kBigData = 1;
constexpr std::uint16_t kDuplicateKeys = 4;
constexpr int kMaxDepth = 31;

void require(bool holds, std::uint64_t page) {
  if (!holds) fail(ErrorCode::corrupt, "the database is damaged at page ", page);
}

class Tree {
 public:
  Tree(std::span<const std::byte> file, std::uint32_t page_size)
      : file_(file), page_size_(page_size), visited_(file.size() / page_size) {}

  // Returns the count of entries.
  std::uint64_t check(std::uint64_t number, int depth) {
    const std::byte* page = page_at(number, page_size_);
    require(!visited_[number] && load<std::uint16_t>(page + kPageFlags) == (depth == 1 ? kLeafPage : kBranchPage),
            number);
    visited_[number] = true;
    if (depth > 1) poll_interrupt();
    const std::size_t lower = load<std::uint16_t>(page + kPageLower);
    require(lower >= kPageHeaderBytes + (depth == 1 ? 2 : 4) && lower <= page_size_ && lower % 2 == 0, number);
    std::uint64_t entries = 0;
    for (std::size_t slot = kPageHeaderBytes; slot < lower; slot += 2) {
      const std::size_t offset = load<std::uint16_t>(page + slot);
      require(offset >= lower && offset % 2 == 0 && offset + kNodeHeaderBytes <= page_size_, number);
      const std::uint64_t size = load<std::uint32_t>(page + offset);
      const std::uint64_t flags = load<std::uint16_t>(page + offset + kNodeFlags);
      const std::size_t data = offset + kNodeHeaderBytes + load<std::uint16_t>(page + offset + kNodeKeySize);
      require(data <= page_size_, number);
      if (depth > 1) {
        entries += check(size | flags << 32, depth - 1);  // In a branch, those two hold a page's number.
        continue;
      }
      if (flags > kBigData)
        fail(ErrorCode::unsupported, "it holds named databases, which Caffe's do not, or is damaged");
      require(data + (flags == kBigData ? sizeof(std::uint64_t) : size) <= page_size_, number);
      if (flags == kBigData) page_at(load<std::uint64_t>(page + data), kPageHeaderBytes + size);
      ++entries;
    }
    return entries;
  }

 private:
  const std::byte* page_at(std::uint64_t number, std::uint64_t size) const {
    if (number >= visited_.size() || size > file_.size() - number * page_size_) {
      fail(ErrorCode::corrupt, "the file is cut short or damaged: page ", number, " lies past its end");
    }
    return &file_[number * page_size_];
  }

  std::span<const std::byte> file_;
  std::uint32_t page_size_;
  std::vector<bool> visited_;
};

}  // namespace

bool starts_like_lmdb(std::string_view head) {
  return head.size() >= kMetaBytes && head.substr(kPageHeaderBytes).starts_with(kMagic);
}

void check_lmdb_tree(std::span<const std::byte> file) {
  if (!starts_like_lmdb(as_text(file))) {
    fail(ErrorCode::corrupt, "this is not an LMDB database, or it is cut short");
  }
  const auto page_size = load<std::uint32_t>(&file[kMetaPageSize]);
  require(std::has_single_bit(page_size) && page_size >= 512 && page_size <= 65536, 0);
  if (file.size() < 2 * page_size) fail(ErrorCode::corrupt, "the file is cut short inside its header");

  // There are two headers, which transactions write in turn. The later counts.
  const auto transaction = [&](std::size_t page) {
    return load<std::uint64_t>(&file[page * page_size + kMetaTransaction]);
  };
  const std::size_t newer = transaction(0) < transaction(1) ? 1 : 0;
  const std::byte* meta = &file[newer * page_size];
  require(transaction(newer) % 2 == newer && load<std::uint32_t>(meta + kMetaPageSize) == page_size, newer);
  require(load<std::uint64_t>(meta + kMetaLastPage) < (std::uint64_t{1} << 46) / page_size, newer);
  if ((load<std::uint16_t>(meta + kMetaMainFlags) & kDuplicateKeys) != 0) {
    fail(ErrorCode::unsupported, "the database allows duplicate keys, which Caffe's do not");
  }
  const int depth = load<std::uint16_t>(meta + kMetaMainDepth);
  const auto root = load<std::uint64_t>(meta + kMetaMainRoot);
  require(depth <= kMaxDepth && (depth == 0) == (root == ~std::uint64_t{0}), newer);
  const std::uint64_t entries = depth == 0 ? 0 : Tree(file, page_size).check(root, depth);
  require(entries == load<std::uint64_t>(meta + kMetaMainEntries), newer);
}

}  // namespace stoker
