#pragma once

#include <simdjson.h>

#include <cstddef>
#include <string>
#include <string_view>

namespace stoker::json {

using Value = simdjson::dom::element;

inline constexpr std::size_t kMaxDepth = 64;

// Parses JSON, with the NaN and Infinity that Python writes.
class Parser {
 public:
  Parser();

  // The value lasts until the next call.
  Value parse(std::string_view text);

  // Of a number in the last text.
  double real(Value number) const {
    return stand_ins_ ? restored(number.get_double().value_unsafe()) : number.get_double().value_unsafe();
  }
  // A value of the last text, as JSON.
  std::string text(Value value) const;

 private:
  static double restored(double number);

  simdjson::dom::parser parser_;
  bool stand_ins_ = false;
};

}  // namespace stoker::json
