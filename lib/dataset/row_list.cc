#include "lib/dataset/row_list.h"

#include <algorithm>

#include "lib/tensor/bits.h"

namespace stoker {
namespace {

// Large enough that the groups' least rows stay in the nearest cache.
constexpr std::size_t kGroup = 4096;

}  // namespace

// Calls `use` with a zero of the entries' type, and a function from an index to what its entry counts from.
template <typename Use>
void RowList::with_layout(const Use& use) const {
  const auto from_zero = [](std::size_t /*index*/) { return 0; };
  if (entry_size_ == sizeof(std::uint64_t)) return use(std::uint64_t{}, from_zero);
  if (entry_size_ == sizeof(std::uint32_t)) return use(std::uint32_t{}, from_zero);
  use(std::uint16_t{}, [least = least_.data()](std::size_t index) { return least[index / kGroup]; });
}

RowList::RowList(std::span<const std::int64_t> rows) {
  bool are_close = true;
  for (std::size_t first = 0; first < rows.size() && are_close; first += kGroup) {
    const auto [least, most] = std::ranges::minmax(rows.subspan(first, std::min(kGroup, rows.size() - first)));
    least_.push_back(least);
    are_close = most - least <= UINT16_MAX;
  }
  if (!are_close) entry_size_ = std::ranges::max(rows) <= UINT32_MAX ? sizeof(std::uint32_t) : sizeof(std::uint64_t);
  std::byte* out = entries_.extend(rows.size() * entry_size_).data();
  with_layout([&]<typename T>(T, auto origin) {
    for (std::size_t i = 0; i < rows.size(); ++i) store(out + i * sizeof(T), static_cast<T>(rows[i] - origin(i)));
  });
}

void RowList::look_up(std::span<const std::int64_t> indices, std::vector<std::int64_t>& rows) const {
  rows.resize(indices.size());
  with_layout([&]<typename T>(T, auto origin) {
    std::ranges::transform(indices, rows.begin(), [origin, first = entries().first](std::size_t index) {
      return origin(index) + load<T>(first + index * sizeof(T));
    });
  });
}

}  // namespace stoker
