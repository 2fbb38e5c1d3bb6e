#include "lib/tensor/message.h"

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <iomanip>
#include <system_error>

namespace stoker {
namespace {

// The length of the well-formed UTF-8 sequence that `text` starts with, or 0.
std::size_t sequence_length(std::string_view text) {
  const auto byte = [text](std::size_t i) { return static_cast<unsigned char>(text[i]); };
  const unsigned lead = byte(0);
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const std::size_t length = 2 + std::size_t{lead >= 0xE0} + std::size_t{lead >= 0xF0};
  if (text.size() < length) return 0;
  for (std::size_t i = 1; i < length; ++i) {
    if ((byte(i) & 0xC0) != 0x80) return 0;
  }
  const bool overlong = (lead == 0xE0 && byte(1) < 0xA0) || (lead == 0xF0 && byte(1) < 0x90);
  const bool no_character = (lead == 0xED && byte(1) > 0x9F) || (lead == 0xF4 && byte(1) > 0x8F);
  return overlong || no_character ? 0 : length;
}

bool is_control(std::string_view sequence) {
  const auto lead = static_cast<unsigned char>(sequence[0]);
  // These reorder the rest of a line: U+202A to U+202E, and U+2066 to U+2069.
  const int last = sequence.size() == 3 ? static_cast<unsigned char>(sequence[2]) : 0;
  if (sequence.starts_with("\xE2\x80") && last >= 0xAA && last <= 0xAE) return true;
  if (sequence.starts_with("\xE2\x81") && last >= 0xA6 && last <= 0xA9) return true;
  return lead < 0x20 || lead == 0x7F || (lead == 0xC2 && static_cast<unsigned char>(sequence[1]) < 0xA0);
}

}  // namespace

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    std::uint64_t word = ~std::uint64_t{0};
    if (text.size() >= sizeof word) std::memcpy(&word, text.data(), sizeof word);
    const std::size_t length = (word & 0x8080808080808080) == 0 ? sizeof word : sequence_length(text);
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

std::string printable(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string out;
  while (!text.empty()) {
    const std::size_t length = sequence_length(text);
    const std::string_view sequence = text.substr(0, std::max<std::size_t>(length, 1));
    if (length > 0 && !is_control(sequence)) {
      out += sequence;
    } else {
      for (const unsigned char byte : sequence) out += {'\\', 'x', kDigits[byte >> 4], kDigits[byte & 15]};
    }
    text.remove_prefix(sequence.size());
  }
  return out;
}

std::string in_quotes(std::string_view text) { return message('"', printable(text), '"'); }

std::string hex(std::uint64_t number) { return message(std::hex, std::setfill('0'), std::setw(16), number); }

void fail_system(const std::filesystem::path& path, std::string_view action) {
  const int number = errno;
  fail(number == ENOENT ? ErrorCode::not_found : ErrorCode::io, path, ": cannot ", action, ": ",
       std::generic_category().message(number));
}

}  // namespace stoker
