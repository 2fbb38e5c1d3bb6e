#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <typeinfo>
#include <utility>

namespace stoker {

// A type-erased owner of one object: a mapping, a pooled buffer, or anything of the caller's.
// Copies share the object, and the last one destroys it. The counterpart of caffe2::Blob.
class Blob {
 public:
  Blob() = default;
  template <typename T>
  explicit Blob(std::shared_ptr<T> object)
      : object_(std::const_pointer_cast<std::remove_const_t<T>>(std::move(object))), type_(&typeid(T)) {}

  template <typename T, typename... Args>
  static Blob make(Args&&... args) {
    return Blob(std::make_shared<T>(std::forward<Args>(args)...));
  }
  // Uninitialized bytes, aligned to 64. The type is std::byte.
  static Blob allocate(std::size_t size);

  bool empty() const { return object_ == nullptr; }
  void* raw() { return object_.get(); }
  const void* raw() const { return object_.get(); }

  // typeid(void) while empty.
  const std::type_info& type() const { return empty() ? typeid(void) : *type_; }
  std::string type_name() const;
  template <typename T>
  bool holds() const {
    return !empty() && *type_ == typeid(T);
  }

  // Throw unless the object is a T.
  template <typename T>
  const T& get() const {
    expect(typeid(T));
    return *static_cast<const T*>(raw());
  }
  template <typename T>
  T& get_mutable() {
    expect(typeid(T));
    return *static_cast<T*>(raw());
  }

  void reset() { object_.reset(); }
  template <typename T>
  void reset(std::unique_ptr<T> object) {
    *this = Blob(std::shared_ptr<T>(std::move(object)));
  }
  // Points to an object that the caller keeps alive and destroys.
  template <typename T>
  void share_external(T* object) {
    *this = Blob(std::shared_ptr<T>(std::shared_ptr<void>(), object));
  }
  bool owns() const { return object_.use_count() > 0; }

  void swap(Blob& other) noexcept {
    object_.swap(other.object_);
    std::swap(type_, other.type_);
  }

 private:
  void expect(const std::type_info& type) const;

  std::shared_ptr<void> object_;
  const std::type_info* type_ = &typeid(void);
};

}  // namespace stoker
