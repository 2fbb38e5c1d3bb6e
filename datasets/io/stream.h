#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "lib/tensor/shared_bytes.h"
#include "stoker/byte_buffer.h"

namespace stoker {

inline std::string_view without_bom(std::string_view text) {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

SharedBytes share(ByteBuffer buffer);
// The first `size` bytes of an open file. The mapping outlives the descriptor.
SharedBytes map_descriptor(int descriptor, std::uint64_t size, const std::filesystem::path& path);

// Bytes read in order. Every parser takes one, so that it reads files, members of archives and memory alike.
// `what` names the thing that a message says is cut short.
class Stream {
 public:
  virtual ~Stream() = default;

  // Fills `out`, unless the end comes first. Returns how many bytes it read.
  std::size_t read(std::span<std::byte> out);
  // Likewise, onto a buffer. It takes memory as the bytes arrive, so `size` may be a file's own claim.
  std::uint64_t append_to(ByteBuffer& buffer, std::uint64_t size);
  void append_exactly(ByteBuffer& buffer, std::uint64_t size, std::string_view what);
  SharedBytes take(std::uint64_t size, std::string_view what);
  // The same for a size that may be larger than memory: the bytes lie in a mapped file.
  virtual SharedBytes map(std::uint64_t size, std::string_view what);

  // The next `size` bytes or fewer, without passing them. Valid until the next call.
  std::string_view peek(std::size_t size);
  // Likewise, but `size` bytes or more unless the end comes first. It reads ahead, which makes small reads cheap.
  std::string_view buffered(std::size_t size);
  // Passes bytes that those two have shown.
  void skip(std::size_t size) { peeked_from_ += size; }
  bool at_end() { return peek(1).empty(); }

  // The bytes that are left, where that is known without reading them.
  std::optional<std::uint64_t> remaining() const;
  // Throws if fewer are known to be left.
  void expect(std::uint64_t size, std::string_view what) const;
  // From 0 to 1.
  virtual double progress() const = 0;

 protected:
  // Returns 0 only at the end.
  virtual std::size_t produce(std::span<std::byte> out) = 0;
  virtual std::optional<std::uint64_t> unproduced() const { return std::nullopt; }

 private:
  std::size_t fill(std::span<std::byte> out);

  std::string peeked_;
  std::size_t peeked_from_ = 0;
};

// Without an owner, the caller keeps the bytes alive.
std::unique_ptr<Stream> open_memory(SharedBytes bytes);

}  // namespace stoker
