#pragma once

#include <atomic>
#include <memory>
#include <type_traits>

namespace stoker {

// A place for an object that any thread may be the first to make. It takes no lock, which a fork could leave held.
template <typename T>
class WriteOnce {
  static_assert(std::is_destructible_v<T>, "deleting an incomplete type would skip its destructor");

 public:
  WriteOnce() = default;
  WriteOnce(const WriteOnce&) = delete;
  WriteOnce& operator=(const WriteOnce&) = delete;
  ~WriteOnce() { delete get(); }

  const T* get() const { return object_.load(std::memory_order_acquire); }
  // Returns the one that it keeps from now on.
  const T& offer(std::unique_ptr<const T> made) const {
    const T* known = nullptr;
    return object_.compare_exchange_strong(known, made.get()) ? *made.release() : *known;
  }

 private:
  mutable std::atomic<const T*> object_{nullptr};
};

}  // namespace stoker
