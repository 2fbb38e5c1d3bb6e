#include "datasets/io/stream.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "datasets/format/blocks.h"
#include "lib/tensor/message.h"

namespace stoker {
namespace {

constexpr std::uint64_t kStepBytes = std::uint64_t{1} << 20;
constexpr std::size_t kBufferBytes = std::size_t{64} << 10;
constexpr std::uint64_t kMostKeptInMemory = std::uint64_t{16} << 20;

[[noreturn]] void fail_cut_short(std::string_view what, std::uint64_t size, std::uint64_t left) {
  fail(ErrorCode::corrupt, "the file is cut short: ", what, " needs ", size, " bytes, and ", left, " are left");
}

class MemoryStream final : public Stream {
 public:
  explicit MemoryStream(SharedBytes all) : all_(std::move(all)), rest_(all_.bytes) {}

  double progress() const override { return 1 - share_of(rest_.size(), all_.bytes.size()); }

 private:
  std::size_t produce(std::span<std::byte> out) override {
    const std::size_t count = std::min(out.size(), rest_.size());
    std::copy_n(rest_.begin(), count, out.begin());
    rest_ = rest_.subspan(count);
    return count;
  }
  std::optional<std::uint64_t> unproduced() const override { return rest_.size(); }

  SharedBytes all_;
  std::span<const std::byte> rest_;
};

}  // namespace

SharedBytes share(ByteBuffer buffer) {
  auto owner = std::make_shared<ByteBuffer>(std::move(buffer));
  return {owner->bytes(), Blob(owner)};
}

SharedBytes map_descriptor(int descriptor, std::uint64_t size, const std::filesystem::path& path) {
  void* address = mmap(nullptr, size, PROT_READ, MAP_SHARED, descriptor, 0);
  if (address == MAP_FAILED) fail_system(path, "map");
  const std::shared_ptr<std::byte> mapping(static_cast<std::byte*>(address),
                                           [size](std::byte* first) { munmap(first, size); });
  return {{mapping.get(), size}, Blob(mapping)};
}

std::size_t Stream::fill(std::span<std::byte> out) {
  std::size_t done = 0;
  while (done < out.size()) {
    const std::size_t count = produce(out.subspan(done));
    if (count == 0) break;
    done += count;
  }
  return done;
}

std::size_t Stream::read(std::span<std::byte> out) {
  const std::size_t held = peeked_.copy(reinterpret_cast<char*>(out.data()), out.size(), peeked_from_);
  skip(held);
  return held + fill(out.subspan(held));
}

std::uint64_t Stream::append_to(ByteBuffer& buffer, std::uint64_t size) {
  size = std::min(size, remaining().value_or(size));
  std::uint64_t done = 0;
  while (done < size) {
    const std::uint64_t step = std::min(size - done, kStepBytes);
    const std::size_t count = read(buffer.extend(step));
    done += count;
    if (count < step) {
      buffer.truncate(buffer.size() - (step - count));
      break;
    }
  }
  return done;
}

void Stream::append_exactly(ByteBuffer& buffer, std::uint64_t size, std::string_view what) {
  expect(size, what);
  const std::uint64_t count = append_to(buffer, size);
  if (count < size) fail_cut_short(what, size, count);
}

SharedBytes Stream::take(std::uint64_t size, std::string_view what) {
  ByteBuffer buffer;
  append_exactly(buffer, size, what);
  return share(std::move(buffer));
}

SharedBytes Stream::map(std::uint64_t size, std::string_view what) {
  if (size <= kMostKeptInMemory) return take(size, what);
  expect(size, what);
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> spill(std::tmpfile(), std::fclose);
  if (!spill) fail_system(P_tmpdir, "make a temporary file");
  ByteBuffer buffer;
  for (std::uint64_t done = 0; done < size; done += buffer.size()) {
    buffer.truncate(0);
    if (append_to(buffer, std::min(size - done, kStepBytes)) == 0) fail_cut_short(what, size, done);
    if (std::fwrite(buffer.data(), buffer.size(), 1, spill.get()) != 1 || std::fflush(spill.get()) != 0) {
      fail_system(P_tmpdir, "write a temporary file");
    }
  }
  return map_descriptor(fileno(spill.get()), size, P_tmpdir);
}

std::string_view Stream::peek(std::size_t size) {
  if (peeked_.size() - peeked_from_ < size) {
    peeked_.erase(0, std::exchange(peeked_from_, 0));
    const std::size_t held = peeked_.size();
    peeked_.resize(size);
    peeked_.resize(held + fill(std::as_writable_bytes(std::span(peeked_)).subspan(held)));
  }
  return std::string_view(peeked_).substr(peeked_from_, size);
}

std::string_view Stream::buffered(std::size_t size) {
  if (peeked_.size() - peeked_from_ < size) peek(std::max(size, kBufferBytes));
  return std::string_view(peeked_).substr(peeked_from_);
}

std::optional<std::uint64_t> Stream::remaining() const {
  const std::optional<std::uint64_t> rest = unproduced();
  return rest ? std::optional(*rest + peeked_.size() - peeked_from_) : std::nullopt;
}

void Stream::expect(std::uint64_t size, std::string_view what) const {
  const std::uint64_t left = remaining().value_or(size);
  if (left < size) fail_cut_short(what, size, left);
}

std::unique_ptr<Stream> open_memory(SharedBytes bytes) { return std::make_unique<MemoryStream>(std::move(bytes)); }

}  // namespace stoker
