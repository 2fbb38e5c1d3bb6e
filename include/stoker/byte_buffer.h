#pragma once

#include <cstddef>
#include <cstring>
#include <span>
#include <utility>

namespace stoker {

// Growable bytes, aligned to 64. Unlike a vector it does not zero what it adds, and once it is
// large it lies in huge pages and grows without copying.
class ByteBuffer {
 public:
  ByteBuffer() = default;
  ByteBuffer(const ByteBuffer& other) { append(other.bytes()); }
  ByteBuffer(ByteBuffer&& other) noexcept { swap(other); }
  ByteBuffer& operator=(ByteBuffer other) noexcept {
    swap(other);
    return *this;
  }
  ~ByteBuffer();

  std::size_t size() const { return size_; }
  std::size_t capacity() const { return capacity_; }
  std::byte* data() { return data_; }
  std::span<const std::byte> bytes() const { return {data_, size_}; }

  // Adds `count` uninitialized bytes and returns them.
  std::span<std::byte> extend(std::size_t count) {
    if (count > capacity_ - size_) grow(count);
    return {data_ + std::exchange(size_, size_ + count), count};
  }
  void append(std::span<const std::byte> bytes) {
    if (!bytes.empty()) std::memcpy(extend(bytes.size()).data(), bytes.data(), bytes.size());
  }
  // Keeps the first `size` bytes, and the memory.
  void truncate(std::size_t size) { size_ = size; }

  void swap(ByteBuffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

 private:
  void grow(std::size_t count);

  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace stoker
