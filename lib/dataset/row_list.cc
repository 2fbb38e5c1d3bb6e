#include "lib/dataset/row_list.h"

#include <algorithm>
#include <utility>

#include "lib/tensor/bits.h"
#include "lib/tensor/prefetch.h"

namespace stoker {
namespace {

constexpr std::size_t kGroup = 128;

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

void RowList::look_up(std::span<std::int64_t> indices) const {
  with_type_for(largest_, [&]<typename T>(T) {
    const std::byte* distances = distances_.bytes().data();
    const std::int64_t* least = least_.data();
    // A prefetch does not wait its turn as a load does, so far more of them are under way at once.
    for (const std::int64_t index : indices) prefetch(distances + index * sizeof(T));
    for (std::int64_t& index : indices) index = least[index / kGroup] + load<T>(distances + index * sizeof(T));
  });
}

}  // namespace stoker
