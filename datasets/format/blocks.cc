#include "datasets/format/blocks.h"

#include <algorithm>

#include "stoker/interrupt.h"
#include "stoker/source.h"

namespace stoker {

void for_each_block(const Dataset& dataset, const std::function<void(const Columns&, std::int64_t)>& visit) {
  for (std::int64_t first = 0, wanted = 1; first < dataset.size();) {
    poll_interrupt();
    const std::int64_t count = std::min(wanted, dataset.size() - first);
    const Columns block = dataset.columns(first, count);
    visit(block, first);
    first += count;
    wanted = next_block_rows(block);
  }
}

std::int64_t next_block_rows(const Columns& block) {
  constexpr std::uint64_t kMostRows = 1 << 14;
  const std::uint64_t rows = block.empty() ? kMostRows : std::max<std::int64_t>(row_count(block), 1);
  const std::uint64_t fitting = rows * kChunkBytes / (byte_count(block) + 1);
  return static_cast<std::int64_t>(std::clamp<std::uint64_t>(fitting, 1, std::min(2 * rows, kMostRows)));
}

void append_dataset(Writer& writer, const Dataset& dataset) {
  std::map<std::string, Metadata> of_fields;
  for (const Field& field : dataset.schema()) of_fields[field.name] = field.metadata;
  writer.adopt_metadata(dataset.metadata(), of_fields, [&] {
    if (dataset.empty()) writer.append_columns(dataset.columns(0, 0));  // For its fields.
    for_each_block(dataset, [&](const Columns& block, std::int64_t /*first*/) { writer.append_columns(block); });
  });
}

std::int64_t row_count(const Columns& block) { return block.empty() ? 0 : block.front().second.size(); }

std::uint64_t byte_count(const Columns& block) {
  std::uint64_t bytes = 0;
  for (const auto& [name, column] : block) bytes += column.bytes().size();
  return bytes;
}

}  // namespace stoker
