#include "datasets/patterns/patterns.h"

#include <fmt/format.h>
#include <glob.h>

#include <algorithm>
#include <charconv>
#include <memory>
#include <optional>
#include <string_view>

#include "datasets/io/listing.h"
#include "lib/tensor/message.h"
#include "stoker/interrupt.h"

namespace stoker {
namespace {

using std::filesystem::path;

constexpr std::size_t kNowhere = std::string_view::npos;

// The pieces between the commas of the braces that `text` starts with. None if they are not closed.
std::vector<std::string_view> brace_pieces(std::string_view text) {
  std::vector<std::string_view> pieces;
  int depth = 0;
  for (std::size_t i = 1, start = 1; i < text.size(); ++i) {
    if (depth == 0 && (text[i] == ',' || text[i] == '}')) {
      pieces.push_back(text.substr(start, i - start));
      start = i + 1;
    }
    if (text[i] == '{') ++depth;
    if (text[i] == '}' && --depth < 0) return pieces;
  }
  return {};
}

std::optional<std::uint64_t> whole_number(std::string_view text) {
  std::uint64_t number = 0;
  const char* const end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, number);
  return error == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

// Visits the numbers of a range such as "08..11", one at a time, so that a huge one fails at its first missing file.
// False if the text is no range.
bool visit_range(std::string_view text, const std::function<void(std::string_view)>& visit) {
  const std::size_t dots = text.find("..");
  if (dots == kNowhere) return false;
  const std::string_view from = text.substr(0, dots);
  const std::string_view to = text.substr(dots + 2);
  const std::optional<std::uint64_t> first = whole_number(from);
  const std::optional<std::uint64_t> last = whole_number(to);
  if (!first || !last) return false;
  const auto padded = [](std::string_view digits) { return digits.size() > 1 && digits.front() == '0'; };
  const std::size_t width = padded(from) || padded(to) ? std::max(from.size(), to.size()) : 1;
  for (std::uint64_t number = *first;; number = number < *last ? number + 1 : number - 1) {
    visit(fmt::format("{:0{}}", number, width));
    if (number == *last) return true;
  }
}

std::vector<path> match_wildcards(const path& pattern, const OwnOutput& output) {
  if (pattern.native().find_first_of("*?[") == kNowhere) fail_system(pattern, "open");
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> release(&found, globfree);
  if (glob(pattern.c_str(), GLOB_NOSORT | GLOB_TILDE, nullptr, &found) != 0) {
    fail(ErrorCode::not_found, pattern, ": no file matches this pattern");
  }
  std::vector<path> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  output.remove_from(paths);
  if (paths.empty()) fail(ErrorCode::not_found, pattern, ": only the destination matches this pattern");
  sort_naturally(paths);
  return paths;
}

// Whether `entry` is `target`, or a folder that leads to it and to nothing else.
bool leads_only_to(const path& entry, const path& target) {
  std::error_code ignored;
  for (path step = target; step.has_relative_path(); step = step.parent_path()) {
    if (std::filesystem::equivalent(entry, step, ignored)) return true;
    const std::filesystem::directory_iterator siblings(step.parent_path(), ignored);
    if (ignored || std::ranges::any_of(siblings, [&](const auto& sibling) { return sibling.path() != step; })) break;
  }
  return false;
}

}  // namespace

void OwnOutput::remove_from(std::vector<std::filesystem::path>& found) const {
  if (!is_folder(path)) return;
  const std::filesystem::path target = std::filesystem::canonical(path);
  std::erase_if(found, [&](const std::filesystem::path& entry) {
    if (!is_folder(entry) || !leads_only_to(entry, target)) return false;
    if (warn) warn(message(entry, ": left out, since it is where the output goes"));
    return true;
  });
}

std::vector<path> match(const path& pattern, const OwnOutput& output) {
  poll_interrupt();
  if (is_there(pattern)) return {pattern};
  const std::string_view text = pattern.native();
  for (std::size_t open = text.find('{'); open != kNowhere; open = text.find('{', open + 1)) {
    const std::vector<std::string_view> pieces = brace_pieces(text.substr(open));
    if (pieces.empty()) continue;
    const std::string_view rest(pieces.back().end() + 1, text.end());
    std::vector<path> paths;
    const auto add = [&](std::string_view piece) {
      const path each = std::string(text.substr(0, open)).append(piece).append(rest);
      std::ranges::move(match(each, output), std::back_inserter(paths));
    };
    if (pieces.size() > 1) std::ranges::for_each(pieces, add);
    if (pieces.size() > 1 || visit_range(pieces.front(), add)) return paths;
  }
  return match_wildcards(pattern, output);
}

}  // namespace stoker
