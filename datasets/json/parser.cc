#include "datasets/json/parser.h"

#include <algorithm>
#include <array>
#include <limits>
#include <new>

#include "datasets/format/records.h"
#include "datasets/io/stream.h"
#include "lib/tensor/message.h"

namespace stoker::json {
namespace {

// simdjson refuses these words. So in a text that has any, they give way to numbers that nothing measures.
struct StandIn {
  std::string_view word;
  double meaning;
  std::string_view spelling;
  double number;
};

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr std::array<StandIn, 3> kStandIns = {{
    {"NaN", std::numeric_limits<double>::quiet_NaN(), "7.0101010101e-307", 7.0101010101e-307},
    {"-Infinity", -kInfinity, "7.0202020202e-307", 7.0202020202e-307},
    {"Infinity", kInfinity, "7.0303030303e-307", 7.0303030303e-307},
}};

// Outside strings. `pad` goes on both sides, so that a replacement cannot join the token beside it.
std::string replaced(std::string_view text, std::string_view StandIn::* from, std::string_view StandIn::* to,
                     std::string_view pad) {
  std::string out;
  for (bool in_string = false; !text.empty();) {
    const auto here = [&](const StandIn& each) { return text.starts_with(each.*from); };
    if (const auto* found = in_string ? kStandIns.end() : std::ranges::find_if(kStandIns, here);
        found != kStandIns.end()) {
      out.append(pad).append(found->*to).append(pad);
      text.remove_prefix((found->*from).size());
      continue;
    }
    in_string ^= text[0] == '"';
    const std::string_view kept = text.substr(0, text[0] == '\\' ? 2 : 1);
    out += kept;
    text.remove_prefix(kept.size());
  }
  return out;
}

[[noreturn]] void fail_to_parse(simdjson::error_code error) {
  switch (error) {
    case simdjson::MEMALLOC:
      throw std::bad_alloc();
    case simdjson::DEPTH_ERROR:
      fail(ErrorCode::limit, "it is nested more than ", kMaxDepth, " deep");
    case simdjson::UTF8_ERROR:
      fail(ErrorCode::corrupt, "the text is not UTF-8");
    case simdjson::NUMBER_ERROR:
      fail(ErrorCode::corrupt, "not valid JSON: a number is malformed, or does not fit in 64 bits");
    case simdjson::STRING_ERROR:
      fail(ErrorCode::corrupt, "not valid JSON: a string has a wrong escape, or half a surrogate pair");
    case simdjson::TAPE_ERROR:
      fail(ErrorCode::corrupt, "not valid JSON: it is cut short, or a comma, quote or bracket is wrong");
    default:
      fail(ErrorCode::corrupt, "not valid JSON: ", simdjson::error_message(error));
  }
}

}  // namespace

Parser::Parser() {
  if (parser_.allocate(0, kMaxDepth + 1) != simdjson::SUCCESS) throw std::bad_alloc();
}

Value Parser::parse(std::string_view text) {
  if (text.size() > kMaxDelimitedBytes) fail(ErrorCode::limit, "JSON may take at most ", kMaxDelimitedBytes, " bytes");
  text = without_bom(text);
  if (text.empty()) fail_to_parse(simdjson::EMPTY);
  Value value;
  simdjson::error_code error = parser_.parse(text.data(), text.size()).get(value);
  stand_ins_ = error != simdjson::SUCCESS &&
               std::ranges::any_of(kStandIns, [text](const StandIn& each) { return text.contains(each.word); });
  if (stand_ins_) {
    const std::string plain = replaced(text, &StandIn::word, &StandIn::spelling, " ");
    error = parser_.parse(plain).get(value);
  }
  if (error != simdjson::SUCCESS) fail_to_parse(error);
  return value;
}

double Parser::restored(double number) {
  const auto* found = std::ranges::find(kStandIns, number, &StandIn::number);
  return found == kStandIns.end() ? number : found->meaning;
}

std::string Parser::text(Value value) const {
  const std::string text = simdjson::minify(value);
  return stand_ins_ ? replaced(text, &StandIn::spelling, &StandIn::word, "") : text;
}

}  // namespace stoker::json
