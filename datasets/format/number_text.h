#pragma once

#include <algorithm>
#include <charconv>
#include <string_view>

#include "lib/tensor/message.h"
#include "stoker/dtype.h"

namespace stoker {

inline std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

// The number that a text spells, perhaps between blanks.
template <Element T>
T number_in(std::string_view text) {
  text = trimmed(text);
  T number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) {
    fail(ErrorCode::corrupt, in_quotes(text.substr(0, 40)), " is not a number of ", dtype_of<T>());
  }
  return number;
}

}  // namespace stoker
