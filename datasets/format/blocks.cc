#include "datasets/format/blocks.h"

#include <algorithm>

#include "stoker/interrupt.h"
#include "stoker/source.h"

namespace stoker {

void for_each_block(const Dataset& dataset, const std::function<void(const Columns&, std::int64_t)>& visit) {
  constexpr std::uint64_t kMostRows = 1 << 14;
  std::uint64_t wanted = 1;
  for (std::int64_t first = 0; first < dataset.size();) {
    poll_interrupt();
    const auto count = std::min<std::int64_t>(static_cast<std::int64_t>(wanted), dataset.size() - first);
    const Columns block = dataset.columns(first, count);
    visit(block, first);
    first += count;
    const std::uint64_t fitting = count * kChunkBytes / (byte_count(block) + 1);
    wanted = std::clamp<std::uint64_t>(fitting, 1, std::min(2 * wanted, kMostRows));
  }
}

std::int64_t row_count(const Columns& block) { return block.empty() ? 0 : block.front().second.size(); }

std::uint64_t byte_count(const Columns& block) {
  std::uint64_t bytes = 0;
  for (const auto& [name, column] : block) bytes += column.bytes().size();
  return bytes;
}

}  // namespace stoker
