#include "tools/stoker/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iostream>

#include "lib/tensor/message.h"

namespace stoker::tool {
namespace {

bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }

// fmt counts a wide character twice when it pads, so the padding tells the width.
std::size_t display_width(const std::string& text) {
  const std::size_t room = 2 * text.size();
  return room - (fmt::formatted_size("{:{}}", text, room) - text.size());
}

}  // namespace

std::string grouped(std::uint64_t number) { return fmt::to_string(fmt::group_digits(number)); }

std::string counted(std::uint64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", grouped(number), noun, number == 1 ? "" : "s");
}

std::string size_text(double bytes) {
  constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  std::size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.{}f} {}", bytes, unit == 0 ? 0 : 1, kUnits[unit]);
}

std::string clipped(std::string_view text, std::size_t width) {
  std::string safe = printable(text.substr(0, 4 * (width + 1)));
  if (static_cast<std::size_t>(std::ranges::count_if(safe, starts_character)) <= width) return safe;
  return fmt::format("{:.{}}...", safe, width - 3);
}

void print_table(const std::vector<std::vector<std::string>>& lines, std::string_view alignment) {
  std::vector<std::size_t> widths;
  for (const std::vector<std::string>& cells : lines) {
    widths.resize(std::max(widths.size(), cells.size()));
    for (std::size_t i = 0; i < cells.size(); ++i) widths[i] = std::max(widths[i], display_width(cells[i]));
  }
  for (const std::vector<std::string>& cells : lines) {
    std::string line;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const bool right = i < alignment.size() && alignment[i] == '>';
      line += right ? fmt::format("{:>{}}  ", cells[i], widths[i]) : fmt::format("{:<{}}  ", cells[i], widths[i]);
    }
    std::cout << line.substr(0, line.find_last_not_of(' ') + 1) << '\n';
  }
}

}  // namespace stoker::tool
