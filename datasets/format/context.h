#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "lib/tensor/message.h"

namespace stoker {

// Calls `body`, and puts the parts and a colon before the message of an Error that it throws.
// The parts are printed only then, so a counter among them shows how far the body came.
template <typename Body, typename... Parts>
auto in_context(Body body, const Parts&... parts) {
  try {
    return body();
  } catch (const Error& error) {
    const std::string where = message(parts..., ": ");
    if (std::string_view(error.what()).starts_with(where)) throw;
    throw Error(error.code(), where + error.what());
  }
}

// Prints as in_quotes does, but costs nothing until then.
struct Quoted {
  std::string_view text;
  friend std::ostream& operator<<(std::ostream& out, const Quoted& quoted) { return out << in_quotes(quoted.text); }
};

}  // namespace stoker
