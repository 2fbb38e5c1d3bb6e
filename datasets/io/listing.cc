#include "datasets/io/listing.h"

#include <dirent.h>
#include <strings.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <system_error>

#include "lib/tensor/message.h"

namespace stoker {
namespace {

// Removes the digits that the text starts with, and returns them without leading zeros.
std::string_view take_number(std::string_view& text) {
  std::string_view digits = text.substr(0, std::ranges::find_if_not(text, is_digit) - text.begin());
  text.remove_prefix(digits.size());
  digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
  return digits;
}

// Windows hides its own by an attribute, which a copy loses.
bool is_hidden(const char* name) {
  return name[0] == '.' || strcasecmp(name, "Thumbs.db") == 0 || strcasecmp(name, "desktop.ini") == 0 ||
         std::string_view(name).ends_with(":Zone.Identifier");
}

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

std::string without_leading_zeros(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    if (is_digit(text[0])) {
      const std::string_view number = take_number(text);
      plain += number.empty() ? "0" : number;
    } else {
      plain += text[0];
      text.remove_prefix(1);
    }
  }
  return plain;
}

void sort_naturally(std::vector<std::filesystem::path>& paths) {
  std::ranges::sort(paths, [](const auto& a, const auto& b) { return naturally_before(a.native(), b.native()); });
}

std::vector<std::string> list_names(const std::filesystem::path& folder) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  if (!listing) fail_system(folder, "list the folder");
  std::vector<std::string> names;
  for (const dirent* entry = nullptr; errno = 0, (entry = readdir(listing.get())) != nullptr;) {
    if (!is_hidden(entry->d_name)) names.emplace_back(entry->d_name);
  }
  if (errno != 0) fail_system(folder, "list the folder");
  std::ranges::sort(names, naturally_before);
  return names;
}

std::vector<std::filesystem::path> list_entries(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> entries;
  for (const std::string& name : list_names(folder)) entries.push_back(folder / name);
  return entries;
}

std::optional<std::uint64_t> size_unless_folder(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) fail_system(path, "open");
  return S_ISDIR(status.st_mode) ? std::nullopt : std::optional<std::uint64_t>(status.st_size);
}

bool is_there(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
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
