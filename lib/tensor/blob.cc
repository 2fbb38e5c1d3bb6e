#include "stoker/blob.h"

#include <cxxabi.h>

#include <cstdlib>

#include "lib/tensor/bits.h"
#include "lib/tensor/message.h"
#include "stoker/byte_buffer.h"

namespace stoker {
namespace {

std::string name_of(const std::type_info& type) {
  const std::unique_ptr<char, void (*)(void*)> name(abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr),
                                                    std::free);
  return name ? name.get() : type.name();
}

}  // namespace

Blob Blob::allocate(std::size_t size) {
  constexpr std::size_t kAlignment = 64;
  constexpr std::size_t kHuge = std::size_t{4} << 20;
  if (size >= kHuge) {
    const auto buffer = std::make_shared<ByteBuffer>();
    return Blob(std::shared_ptr<std::byte>(buffer, buffer->extend(size).data()));
  }
  // One plain allocation, aligned by hand, is several times faster than an aligned one and a control block.
  const auto memory = std::make_shared_for_overwrite<std::byte[]>(size + kAlignment);
  const auto address = reinterpret_cast<std::uintptr_t>(memory.get());
  return Blob(std::shared_ptr<std::byte>(memory, memory.get() + (round_up(address, kAlignment) - address)));
}

std::string Blob::type_name() const { return name_of(type()); }

void Blob::expect(const std::type_info& type) const {
  if (empty()) fail(ErrorCode::mismatch, "the blob is empty, so it holds no ", name_of(type));
  if (*type_ != type) fail(ErrorCode::mismatch, "the blob holds ", type_name(), ", not ", name_of(type));
}

}  // namespace stoker
