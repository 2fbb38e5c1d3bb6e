#include "lib/dataset/row_list.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <algorithm>
#include <bit>
#include <functional>
#include <utility>

#include "lib/tensor/bits.h"

namespace stoker {
namespace {

// Large enough that the groups' least rows stay in the nearest cache.
constexpr std::size_t kGroup = 4096;

// A word's low bits count from its group's least row to its own first. Its other bits stand for the rows from there on.
constexpr int distance_bits(int shift) { return std::countr_zero(kGroup * 64) - shift; }

#ifdef __x86_64__
// The first Zens have the instruction too, but are very slow at it.
bool finds_bits_quickly() { return __builtin_cpu_supports("bmi2") && !__builtin_cpu_is("amdfam17h"); }

[[gnu::target("bmi,bmi2")]] void look_up_bits(const std::int64_t* least, IndexedArray words,
                                              std::span<const std::int64_t> indices, std::int64_t* rows) {
  const int low = distance_bits(words.shift);
  for (const std::size_t index : indices) {
    const auto word = load<std::uint64_t>(words.first + (index >> words.shift) * sizeof(std::uint64_t));
    const std::uint64_t bit = _pdep_u64(std::uint64_t{1} << _bzhi_u64(index, words.shift), word >> low);
    *rows++ = least[index / kGroup] + static_cast<std::int64_t>(_bzhi_u64(word, low) + _tzcnt_u64(bit));
  }
}
#else
bool finds_bits_quickly() { return false; }
void look_up_bits(auto... /*unused*/) { std::unreachable(); }
#endif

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
  const bool may_be_bits =
      are_close && finds_bits_quickly() && std::ranges::adjacent_find(rows, std::greater_equal()) == rows.end();
  if (may_be_bits && (store_as_bits(rows, 5) || store_as_bits(rows, 4) || store_as_bits(rows, 3))) return;
  if (!are_close) entry_size_ = std::ranges::max(rows) <= UINT32_MAX ? sizeof(std::uint32_t) : sizeof(std::uint64_t);
  std::byte* out = entries_.extend(rows.size() * entry_size_).data();
  with_layout([&]<typename T>(T, auto origin) {
    for (std::size_t i = 0; i < rows.size(); ++i) store(out + i * sizeof(T), static_cast<T>(rows[i] - origin(i)));
  });
}

bool RowList::store_as_bits(std::span<const std::int64_t> rows, int shift) {
  const std::size_t count = std::size_t{1} << shift;
  const int low = distance_bits(shift);
  ByteBuffer words;
  std::byte* out = words.extend(divide_up(rows.size(), count) * sizeof(std::uint64_t)).data();
  for (std::size_t first = 0; first < rows.size(); first += count, out += sizeof(std::uint64_t)) {
    const std::span some = rows.subspan(first, std::min(count, rows.size() - first));
    auto word = static_cast<std::uint64_t>(some.front() - least_[first / kGroup]);
    if (word >> low != 0 || some.back() - some.front() >= 64 - low) return false;
    for (const std::int64_t row : some) word |= std::uint64_t{1} << (low + row - some.front());
    store(out, word);
  }
  entries_ = std::move(words);
  entry_size_ = sizeof(std::uint64_t);
  shift_ = shift;
  return true;
}

void RowList::look_up(std::span<const std::int64_t> indices, std::span<std::int64_t> rows) const {
  if (shift_ > 0) return look_up_bits(least_.data(), entries(), indices, rows.data());
  with_layout([&]<typename T>(T, auto origin) {
    std::ranges::transform(indices, rows.begin(), [origin, first = entries().first](std::size_t index) {
      return origin(index) + load<T>(first + index * sizeof(T));
    });
  });
}

}  // namespace stoker
