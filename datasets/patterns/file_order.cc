#include "datasets/patterns/file_order.h"

#include <algorithm>
#include <filesystem>
#include <ranges>
#include <string_view>

#include "datasets/format/file_names.h"
#include "datasets/io/listing.h"
#include "lib/tensor/message.h"

namespace stoker {
namespace {

using Paths = std::span<const std::string>;

// Whether a shell, in some locale, could list `b` after `a`.
bool in_shell_order(const std::string& a, const std::string& b) {
  const auto [x, y] = std::ranges::mismatch(a, b);
  if (x == a.end() || y == b.end()) return x == a.end() && y != b.end();
  return *x < *y || (is_digit(*x) && !is_digit(*y));
}

bool are_in_shell_order(Paths paths) {
  return std::ranges::adjacent_find(paths, std::not_fn(in_shell_order)) == paths.end();
}

// What tells each path from the others, with whole numbers: "1" and "10" for x-01.npy and x-10.npy.
std::vector<std::string> parts_of(Paths paths) {
  std::string_view start = paths[0];
  for (const std::string& path : paths) start = {start.begin(), std::ranges::mismatch(start, path).in1};
  while (!start.empty() && is_digit(start.back())) start.remove_suffix(1);
  std::vector<std::string_view> parts(std::from_range, paths);
  for (std::string_view& part : parts) part.remove_prefix(start.size());
  std::string_view end = parts[0];
  for (const std::string_view part : parts)
    end = {std::mismatch(end.rbegin(), end.rend(), part.rbegin(), part.rend()).first.base(), end.end()};
  while (!end.empty() && is_digit(end.front())) end.remove_prefix(1);
  for (std::string_view& part : parts) part.remove_suffix(end.size());
  return {std::from_range, parts | std::views::transform(without_leading_zeros)};
}

}  // namespace

void undo_shell_order(std::vector<Input>& inputs) {
  const auto unlike = [](const Input& a, const Input& b) {
    return !a.name.empty() || !b.name.empty() || without_digits(a.path) != without_digits(b.path);
  };
  const auto out_of_order = [](const Input& a, const Input& b) { return !in_shell_order(a.path, b.path); };
  for (auto first = inputs.begin(), end = first; first != inputs.end(); first = end) {
    end = std::adjacent_find(first, inputs.end(), unlike);
    if (end != inputs.end()) ++end;
    if (std::adjacent_find(first, end, out_of_order) != end) continue;
    std::sort(first, end,
              [](const Input& a, const Input& b) { return naturally_before(a.path.native(), b.path.native()); });
  }
}

void check_pairing(Paths left, Paths right, const std::function<void(const std::string&)>& warn) {
  std::vector<std::string> lefts = parts_of(left);
  std::vector<std::string> rights = parts_of(right);
  const std::size_t first = std::ranges::mismatch(lefts, rights).in1 - lefts.begin();
  if (first == lefts.size()) return;
  const std::string pair =
      message(std::filesystem::path(left[first]), " stands beside ", std::filesystem::path(right[first]));
  std::ranges::sort(lefts);
  std::ranges::sort(rights);
  const auto are_natural = [](Paths paths) { return std::ranges::is_sorted(paths, naturally_before); };
  if (lefts == rights &&
      ((are_natural(left) && are_in_shell_order(right)) || (are_natural(right) && are_in_shell_order(left)))) {
    fail(ErrorCode::mismatch, pair, ", since the two sides have the same parts in different orders. ",
         "Give both as quoted patterns, or list the parts in braces.");
  }
  const auto is_shared = [&](const std::string& part) { return std::ranges::binary_search(rights, part); };
  if (warn && std::ranges::any_of(lefts, is_shared))
    warn(pair + ". Check that both sides have the same parts, in the same order.");
}

}  // namespace stoker
