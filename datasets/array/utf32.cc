#include "datasets/array/utf32.h"

#include <cwchar>
#include <locale>

#include "lib/tensor/message.h"

namespace stoker {
namespace {

using Converter = std::codecvt<char32_t, char8_t, std::mbstate_t>;

const Converter& converter() {
  static const auto& facet = std::use_facet<Converter>(std::locale::classic());
  return facet;
}

}  // namespace

void utf32_to_utf8(std::string_view units, std::string& out) {
  thread_local std::u32string aligned;
  aligned.resize(units.size() / sizeof(char32_t));
  units.copy(reinterpret_cast<char*>(aligned.data()), units.size());
  out.resize(units.size());
  auto* first = reinterpret_cast<char8_t*>(out.data());
  char8_t* end = first;
  const char32_t* stop = nullptr;
  std::mbstate_t state{};
  converter().out(state, aligned.data(), aligned.data() + aligned.size(), stop, first, first + out.size(), end);
  if (stop != aligned.data() + aligned.size()) fail(ErrorCode::corrupt, "a string holds a number that is no character");
  out.resize(end - first);
}

std::u32string utf8_to_utf32(std::string_view text) {
  std::u32string out(text.size(), 0);
  const auto* first = reinterpret_cast<const char8_t*>(text.data());
  const char8_t* stop = nullptr;
  char32_t* end = out.data();
  std::mbstate_t state{};
  converter().in(state, first, first + text.size(), stop, out.data(), out.data() + out.size(), end);
  if (stop != first + text.size()) fail(ErrorCode::corrupt, "a string is not UTF-8");
  out.resize(end - out.data());
  return out;
}

}  // namespace stoker
