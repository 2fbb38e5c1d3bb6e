#pragma once

#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <locale>
#include <sstream>
#include <string>
#include <string_view>

#include "stoker/error.h"

namespace stoker {

bool is_utf8(std::string_view text);

// With control characters and bytes that are not UTF-8 as \xNN, so that it cannot drive a terminal.
std::string printable(std::string_view text);
// Printable, and in double quotes.
std::string in_quotes(std::string_view text);
// All 16 digits.
std::string hex(std::uint64_t number);

// The parts as a stream prints them, except that a path is printable and has no quotes.
template <typename... Parts>
std::string message(const Parts&... parts) {
  std::ostringstream out;
  out.imbue(std::locale::classic());  // Saved states hold these texts, so the program's locale must not group digits.
  const auto print = [&out]<typename Part>(const Part& part) {
    if constexpr (std::is_same_v<Part, std::filesystem::path>) {
      out << printable(part.native());
    } else {
      out << part;
    }
  };
  (print(parts), ...);
  return std::move(out).str();
}

template <typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorCode code, const Parts&... parts) {
  throw Error(code, message(parts...));
}

// Throws for the current errno: "PATH: cannot ACTION: REASON".
[[noreturn]] void fail_system(const std::filesystem::path& path, std::string_view action);

}  // namespace stoker
