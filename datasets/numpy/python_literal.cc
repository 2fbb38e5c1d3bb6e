#include "datasets/numpy/python_literal.h"

#include <algorithm>
#include <charconv>
#include <iomanip>

#include "datasets/array/utf32.h"
#include "lib/tensor/message.h"

namespace stoker {
namespace {

constexpr int kMaxDepth = 64;

class Parser {
 public:
  Parser(std::string_view source, bool utf8) : rest_(source), utf8_(utf8) {}

  Literal whole() {
    Literal literal = value(0);
    skip_space();
    if (!rest_.empty()) reject();
    return literal;
  }

 private:
  [[noreturn]] void reject() const {
    fail(ErrorCode::corrupt, "the header is damaged at ", rest_.empty() ? "its end" : in_quotes(rest_.substr(0, 20)));
  }

  void skip_space() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool accept(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  char take() {
    if (rest_.empty()) reject();
    const char first = rest_.front();
    rest_.remove_prefix(1);
    return first;
  }

  Literal value(int depth) {
    if (depth > kMaxDepth) fail(ErrorCode::limit, "the header nests deeper than ", kMaxDepth, " levels");
    if (accept("{")) return items(Literal::Kind::dictionary, "}", depth);
    if (accept("[")) return items(Literal::Kind::sequence, "]", depth);
    if (accept("(")) return items(Literal::Kind::sequence, ")", depth);
    if (accept("True")) return {Literal::Kind::boolean, 1};
    if (accept("False")) return {Literal::Kind::boolean, 0};
    if (accept("u") || rest_.starts_with('\'') || rest_.starts_with('"')) return string();
    const std::int64_t integer = number(rest_.size(), 10);
    accept("L");  // Python 2 wrote it.
    return {Literal::Kind::integer, integer};
  }

  Literal items(Literal::Kind kind, std::string_view close, int depth) {
    Literal literal{kind};
    for (bool more = true; !accept(close); more = accept(",")) {
      if (!more) reject();
      literal.items.push_back(value(depth + 1));
      if (kind != Literal::Kind::dictionary) continue;
      if (!accept(":")) reject();
      literal.items.push_back(value(depth + 1));
    }
    return literal;
  }

  std::int64_t number(std::size_t most_digits, int base) {
    const std::string_view digits = rest_.substr(0, most_digits);
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number, base);
    if (error != std::errc() || number < 0) reject();
    rest_.remove_prefix(end - digits.data());
    return number;
  }

  char32_t escaped() {
    const char letter = take();
    if (const auto width = std::string_view("xuU").find(letter); width != std::string_view::npos) {
      return number(std::size_t{2} << width, 16);
    }
    const auto control = std::string_view("nrt").find(letter);
    return control == std::string_view::npos ? static_cast<unsigned char>(letter) : U"\n\r\t"[control];
  }

  Literal string() {
    Literal literal{Literal::Kind::string};
    const char quote = take();
    std::string converted;
    for (char c = take(); c != quote; c = take()) {
      if (c != '\\' && (utf8_ || static_cast<unsigned char>(c) < 0x80)) {
        literal.text += c;
        continue;
      }
      const char32_t character = c == '\\' ? escaped() : static_cast<unsigned char>(c);
      utf32_to_utf8({reinterpret_cast<const char*>(&character), sizeof character}, converted);
      literal.text += converted;
    }
    return literal;
  }

  std::string_view rest_;
  bool utf8_;
};

}  // namespace

Literal parse_literal(std::string_view source, bool utf8) { return Parser(source, utf8).whole(); }

std::string string_literal(std::string_view text) {
  std::string literal = "'";
  for (const char32_t c : utf8_to_utf32(text)) {
    const bool plain = c >= ' ' && c <= '~' && c != '\'' && c != '\\';
    literal += plain ? std::string(1, static_cast<char>(c))
                     : message("\\U", std::hex, std::setfill('0'), std::setw(8), std::uint32_t{c});
  }
  return literal + "'";
}

}  // namespace stoker
