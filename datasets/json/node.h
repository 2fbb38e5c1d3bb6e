#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "datasets/json/parser.h"
#include "datasets/nesting/nesting.h"
#include "stoker/dtype.h"

namespace stoker::json {

enum class Kind : std::uint8_t {
  unknown,  // It has been nothing but null.
  boolean,
  number,
  string,
  list,
  object,
  verbatim,  // Any value, kept as its text.
  unwanted,
};

// What has been seen at one place in the documents.
struct Node {
  std::size_t id = 0;  // Counts from 0 over all trees.
  std::string name;    // Its field's, which a list shares with its elements.
  std::string key;     // In the object that holds it.
  Kind kind = Kind::unknown;

  // A list's one element, or an object's members in the order in which they were first seen.
  std::vector<Node> children{};
  std::map<std::string, std::size_t, std::less<>> places{};

  // Of numbers.
  bool fractional = false;
  bool negative = false;
  bool past_int64 = false;
  bool past_float64 = false;

  // Of a list in a list: whether those of each document have one length, so that it is a tensor's dimension.
  bool regular = false;
  std::int64_t last_length = 0;
  std::uint64_t last_document = 0;

  std::optional<DType> joined{};  // That of the field that it will join.

  // Of a leaf, once the survey is over.
  NestedPath path{};
  DType dtype{};

  bool is_leaf() const { return kind != Kind::unwanted && children.empty(); }

  // Keys mostly come in the order in which they were first seen, so the caller guesses.
  std::optional<std::size_t> place_of(std::string_view member, std::size_t guess) const {
    if (guess < children.size() && children[guess].key == member) return guess;
    const auto found = places.find(member);
    return found == places.end() ? std::nullopt : std::optional(found->second);
  }
};

// A tree for each name under which documents come.
struct Trees {
  std::map<std::string, Node, std::less<>> roots;
  std::size_t nodes = 0;
};

inline Kind kind_of(Value value) {
  switch (value.type()) {
    case simdjson::dom::element_type::NULL_VALUE:
      return Kind::unknown;
    case simdjson::dom::element_type::BOOL:
      return Kind::boolean;
    case simdjson::dom::element_type::STRING:
      return Kind::string;
    case simdjson::dom::element_type::ARRAY:
      return Kind::list;
    case simdjson::dom::element_type::OBJECT:
      return Kind::object;
    default:
      return Kind::number;
  }
}

// For a number written without a point or an exponent.
inline bool fits_float64(Value integer) {
  const long double exact = integer.is_int64() ? static_cast<long double>(integer.get_int64().value_unsafe())
                                               : static_cast<long double>(integer.get_uint64().value_unsafe());
  return static_cast<double>(exact) == exact;
}

inline bool is_fractional(Value number) { return number.type() == simdjson::dom::element_type::DOUBLE; }

}  // namespace stoker::json
