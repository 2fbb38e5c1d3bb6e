#include "lib/dataset/row_list.h"

#include <algorithm>
#include <utility>

#include "lib/tensor/bits.h"
#include "lib/tensor/prefetch.h"

namespace stoker {
namespace {

constexpr std::size_t kGroup = 128;
constexpr std::size_t kFetchedAhead = 96;
constexpr std::size_t kFoundAhead = 16;

// Calls `use` with a zero of the narrowest type that holds `largest`.
template <typename Use>
void with_type_for(std::uint64_t largest, const Use& use) {
  const auto first_of = [&]<typename... T>(T... zero) {
    return ((std::in_range<T>(largest) && (use(zero), true)) || ...);
  };
  first_of(std::uint8_t{}, std::uint16_t{}, std::uint32_t{}, std::uint64_t{});
}

}  // namespace

RowList::RowList(std::span<const std::int64_t> rows) {
  for (std::size_t first = 0; first < rows.size(); first += kGroup) {
    const auto [least, most] = std::ranges::minmax(rows.subspan(first, std::min(kGroup, rows.size() - first)));
    least_.push_back(least);
    largest_ = std::max<std::uint64_t>(largest_, most - least);
  }
  with_type_for(largest_, [&]<typename T>(T) {
    std::byte* out = distances_.extend(rows.size() * sizeof(T)).data();
    for (std::size_t i = 0; i < rows.size(); ++i)
      store(out + i * sizeof(T), static_cast<T>(rows[i] - least_[i / kGroup]));
  });
}

// Gives `use` a function that it must call with 0, 1 and so on, and that returns each index's row in turn.
template <typename Use>
std::vector<std::int64_t> RowList::stream(std::span<const std::int64_t> indices, const Use& use) const {
  std::vector<std::int64_t> rows;
  if (indices.empty()) return rows;
  rows.reserve(indices.size() + kFetchedAhead);
  rows.assign(indices.begin(), indices.end());
  rows.resize(indices.size() + kFetchedAhead);  // So that looking ahead needs no test.
  with_type_for(largest_, [&]<typename T>(T) {
    const auto distance = [first = distances_.bytes().data()](std::size_t index) { return first + index * sizeof(T); };
    const auto find = [distance, least = least_.data()](std::int64_t& index) {
      index = least[static_cast<std::size_t>(index) / kGroup] + load<T>(distance(index));
    };
    for (std::size_t i = 0; i < kFetchedAhead; ++i) prefetch(distance(rows[i]));
    for (std::size_t i = 0; i < kFoundAhead; ++i) find(rows[i]);
    use([distance, find, next = rows.data()](std::size_t i) {
      prefetch(distance(next[i + kFetchedAhead]));
      find(next[i + kFoundAhead]);
      return next[i];
    });
  });
  rows.resize(indices.size());
  return rows;
}

std::vector<std::int64_t> RowList::look_up(std::span<const std::int64_t> indices) const {
  return stream(indices, [count = indices.size()](const auto& row_at) {
    for (std::size_t i = 0; i < count; ++i) row_at(i);
  });
}

std::vector<std::int64_t> RowList::look_up(std::span<const std::int64_t> indices, const RowArrays& arrays,
                                           std::span<Cell> out) const {
  return stream(indices, [&](const auto& row_at) { arrays.locate(row_at, out); });
}

}  // namespace stoker
