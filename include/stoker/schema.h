#pragma once

#include <cstddef>
#include <functional>
#include <initializer_list>
#include <iosfwd>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stoker/dtype.h"
#include "stoker/shape.h"

namespace stoker {

// From names to bytes.
using Metadata = std::map<std::string, std::string, std::less<>>;

struct Field {
  std::string name;  // UTF-8, and not empty.
  DType dtype{};
  Shape shape{};  // Of one row's value. A dimension may be kFree.
  bool optional = false;
  Metadata metadata{};

  // Such as "uint8[?,?,3]", "string" or "optional int64".
  std::string type() const;

  friend bool operator==(const Field&, const Field&) = default;
};

// Fields with distinct names, in the order in which they were first written.
class Schema {
 public:
  Schema() = default;
  Schema(std::initializer_list<Field> fields);

  std::size_t size() const { return fields_.size(); }
  bool empty() const { return fields_.empty(); }
  auto begin() const { return fields_.begin(); }
  auto end() const { return fields_.end(); }
  const Field& operator[](std::size_t index) const { return fields_[index]; }

  std::optional<std::size_t> find(std::string_view name) const;
  // These throw if the name is missing, and list the names that are there.
  std::size_t index_of(std::string_view name) const;
  const Field& at(std::string_view name) const { return fields_[index_of(name)]; }

  // Throws if the name is taken, or the field is not valid.
  void add(Field field);
  // Replaces the field of the same name, or else adds it.
  void put(Field field);

  friend bool operator==(const Schema&, const Schema&) = default;

 private:
  std::vector<Field> fields_;
  std::map<std::string, std::size_t, std::less<>> indices_;
};

// Such as `{image: uint8[28,28], label: uint8}`.
std::ostream& operator<<(std::ostream& out, const Schema& schema);

}  // namespace stoker
