#include "datasets/io/listing.h"

#include <algorithm>
#include <cstring>
#include <system_error>

#include "lib/tensor/message.h"

namespace stoker {
namespace {

// Removes the digits that the text starts with, and returns them without leading zeros.
std::string_view take_number(std::string_view& text) {
  std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
  return digits;
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

}  // namespace

// strverscmp would do, except that it reads leading zeros as a fraction and so puts "010" before "02".
bool naturally_before(std::string_view a, std::string_view b) {
  std::string_view x = a;
  std::string_view y = b;
  while (!x.empty() && !y.empty()) {
    if (is_digit(x[0]) && is_digit(y[0])) {
      const std::string_view m = take_number(x);
      const std::string_view n = take_number(y);
      if (m != n) return m.size() != n.size() ? m.size() < n.size() : m < n;
    } else if (x[0] != y[0]) {
      return x < y;
    } else {
      x.remove_prefix(1);
      y.remove_prefix(1);
    }
  }
  return x.empty() && y.empty() ? a < b : x.empty();
}

void sort_naturally(std::vector<std::filesystem::path>& paths) {
  std::ranges::sort(paths, [](const auto& a, const auto& b) { return naturally_before(a.native(), b.native()); });
}

std::vector<std::filesystem::path> list_entries(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> entries;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    if (!entry->path().filename().native().starts_with('.')) entries.push_back(entry->path());
  }
  if (error) fail(ErrorCode::io, folder, ": cannot list the folder: ", error.message());
  sort_naturally(entries);
  return entries;
}

bool is_folder(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

bool is_file(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

}  // namespace stoker
