#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// How the tool writes numbers and tables.
namespace stoker::tool {

// Such as "1,234,567".
std::string grouped(std::uint64_t number);
// Such as "1 row" and "60,000 rows".
std::string counted(std::uint64_t number, std::string_view noun);
// Such as "45.0 MiB".
std::string size_text(double bytes);

// Printable text, cut to `width` characters with "..." at its end.
std::string clipped(std::string_view text, std::size_t width);

// Columns two spaces apart. Each letter of `alignment` is '<' or '>'; columns past it go to the left.
void print_table(const std::vector<std::vector<std::string>>& lines, std::string_view alignment);

}  // namespace stoker::tool
