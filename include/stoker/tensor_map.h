#pragma once

#include <cstddef>
#include <functional>
#include <initializer_list>
#include <iosfwd>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "stoker/tensor.h"

namespace stoker {

// One row: named tensors, in the order of their names. A field that the row lacks has no entry.
// The counterpart of ONNX's map from name to TensorProto.
class TensorMap {
  using Entries = std::map<std::string, Tensor, std::less<>>;

 public:
  using value_type = Entries::value_type;
  using iterator = Entries::iterator;
  using const_iterator = Entries::const_iterator;

  TensorMap() = default;
  // Throws if a name comes twice.
  TensorMap(std::initializer_list<value_type> entries);

  std::size_t size() const { return entries_.size(); }
  bool empty() const { return entries_.empty(); }
  bool contains(std::string_view name) const { return entries_.contains(name); }
  const_iterator find(std::string_view name) const { return entries_.find(name); }
  iterator find(std::string_view name) { return entries_.find(name); }
  // These throw if the name is missing. To add one, use `put`.
  const Tensor& at(std::string_view name) const&;
  const Tensor& operator[](std::string_view name) const& { return at(name); }
  // A reference into a temporary row, as in data[7]["x"], would dangle.
  Tensor at(std::string_view name) const&& { return at(name); }
  Tensor operator[](std::string_view name) const&& { return at(name); }

  // Adds or replaces.
  void put(std::string name, Tensor tensor) { entries_.insert_or_assign(std::move(name), std::move(tensor)); }
  // Returns how many entries it removed.
  std::size_t erase(std::string_view name);
  iterator erase(const_iterator entry) { return entries_.erase(entry); }
  void assign(std::initializer_list<value_type> entries) { *this = TensorMap(entries); }
  void clear() { entries_.clear(); }
  void swap(TensorMap& other) noexcept { entries_.swap(other.entries_); }

  const_iterator begin() const { return entries_.begin(); }
  const_iterator end() const { return entries_.end(); }
  iterator begin() { return entries_.begin(); }
  iterator end() { return entries_.end(); }

  friend bool operator==(const TensorMap&, const TensorMap&) = default;

 private:
  Entries entries_;
};

std::ostream& operator<<(std::ostream& out, const TensorMap& map);

}  // namespace stoker
