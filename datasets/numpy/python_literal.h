#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace stoker {

// As much of Python's literals as a .npy header uses.
struct Literal {
  enum class Kind : std::uint8_t { integer, boolean, string, sequence, dictionary };

  Kind kind = Kind::integer;
  std::int64_t number = 0;
  std::string text{};            // UTF-8.
  std::vector<Literal> items{};  // A dictionary's keys and values take turns.
};

// `source` is UTF-8, or else Latin-1.
Literal parse_literal(std::string_view source, bool utf8);

// A literal in ASCII for a string in UTF-8.
std::string string_literal(std::string_view text);

}  // namespace stoker
