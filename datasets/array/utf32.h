#pragma once

#include <string>
#include <string_view>

namespace stoker {

// `units` are little-endian, and need not be aligned. Throws at a number that is no character.
void utf32_to_utf8(std::string_view units, std::string& out);
std::u32string utf8_to_utf32(std::string_view text);

}  // namespace stoker
