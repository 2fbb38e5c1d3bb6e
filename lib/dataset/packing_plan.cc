#include "lib/dataset/packing_plan.h"

#include <algorithm>
#include <numeric>

namespace stoker {
namespace {

// The documents' remainders, counting-sorted by length.
class Remainders {
 public:
  Remainders(std::span<const std::int64_t> lengths, std::int64_t row_length) {
    const auto remainder = [row_length](std::int64_t length) {
      return length < row_length ? length : length % row_length;
    };
    const std::int64_t longest = lengths.empty() ? 0 : std::min(std::ranges::max(lengths), row_length - 1);
    ends_.resize(longest + 1);
    for (const std::int64_t length : lengths) ++ends_[remainder(length)];
    std::exclusive_scan(ends_.begin(), ends_.end(), ends_.begin(), std::size_t{0});
    next_ = ends_;
    sorted_.resize(lengths.size());
    for (std::int64_t row = 0; row < std::ssize(lengths); ++row) {
      const std::int64_t count = remainder(lengths[row]);
      sorted_[ends_[count]++] = {row, lengths[row] - count};
    }
    shorter_.resize(ends_.size());
    for (std::int64_t length = 1; length <= longest; ++length)
      shorter_[length] = length - (next_[length] == ends_[length] ? 1 : 0);
  }

  std::size_t size() const { return sorted_.size() - ends_[0]; }

  // Removes the longest that fits. Its count is 0 if none does.
  Excerpt take(std::int64_t room) {
    std::int64_t length = std::min(room, std::ssize(shorter_) - 1);
    while (shorter_[length] != length) length = shorter_[length] = shorter_[shorter_[length]];
    if (length == 0) return {};
    const auto [row, first] = sorted_[next_[length]++];
    if (next_[length] == ends_[length]) shorter_[length] = length - 1;
    return {row, first, length};
  }

 private:
  std::vector<std::pair<std::int64_t, std::int64_t>> sorted_;  // A document, and where its remainder starts.
  std::vector<std::size_t> next_;
  std::vector<std::size_t> ends_;
  std::vector<std::int64_t> shorter_;  // A union-find that skips the lengths that have run out.
};

}  // namespace

PackingPlan plan_packing(std::span<const std::int64_t> lengths, std::int64_t row_length) {
  Remainders remainders(lengths, row_length);
  std::size_t whole_rows = 0;
  for (const std::int64_t length : lengths) whole_rows += length < row_length ? 0 : length / row_length;
  PackingPlan plan;
  plan.excerpts.reserve(whole_rows + remainders.size());
  for (std::int64_t row = 0; row < std::ssize(lengths); ++row) {
    for (std::int64_t first = 0; first + row_length <= lengths[row]; first += row_length) {
      plan.excerpts.push_back({row, first, row_length});
      plan.ends.push_back(plan.excerpts.size());
    }
  }
  for (std::int64_t room = row_length;;) {
    const Excerpt excerpt = remainders.take(room);
    if (excerpt.count > 0) {
      plan.excerpts.push_back(excerpt);
      room -= excerpt.count;
    } else if (room < row_length) {
      plan.ends.push_back(plan.excerpts.size());
      room = row_length;
    } else {
      return plan;
    }
  }
}

}  // namespace stoker
