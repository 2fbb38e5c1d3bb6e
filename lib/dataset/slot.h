#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "lib/storage/cell.h"
#include "lib/storage/shard_column.h"
#include "lib/tensor/prefetch.h"
#include "stoker/schema.h"

namespace stoker {

// Where a value is stored.
struct Slot {
  const ShardColumn* column;  // Null if no row of the shard has the field.
  std::int64_t row;           // In the shard.
};

// Fills `out` with the cells at slot_of(0), slot_of(1) and so on. It asks for each slot twice.
template <typename SlotOf>
void locate_slots(const Field& field, std::size_t rows, const SlotOf& slot_of, Cells& out) {
  out.reset(field, rows);
  std::int64_t* dims = out.dims.empty() ? nullptr : out.dims.data();
  const std::size_t rank = dims == nullptr ? 0 : field.shape.rank();
  const bool for_planning = out.for_planning;
  const auto fetch_index = [for_planning](const Slot& slot) {
    if (slot.column == nullptr) return;
    for_planning ? slot.column->will_need_tables() : slot.column->prefetch_record(slot.row);
  };
  // The disk is asked for all at once. Memory is asked a little ahead, so that the work on each row hides its wait.
  constexpr std::size_t kRowsAhead = 16;
  const std::size_t ahead = for_planning ? rows : std::min(kRowsAhead, rows);
  for (std::size_t i = 0; i < ahead; ++i) fetch_index(slot_of(i));
  const bool is_of_one_size = rank == 0 && !is_text(field.dtype);  // Or the test below would mispredict.
  bool settled = true;
  Cell* cell = out.cells.data();
  for (std::size_t i = 0; i < rows; ++i, ++cell, dims += rank) {
    if (i + ahead < rows) fetch_index(slot_of(i + ahead));
    const auto [column, row] = slot_of(i);
    *cell = column != nullptr ? column->locate(row, dims) : Cell{};
    if (for_planning) {
      if (cell->size > 0) cell->source = column;
    } else if (is_of_one_size && cell->size <= kCacheLine) {
      prefetch(cell->data);
    }
    settled &= cell->source == nullptr;
  }
  out.settled = settled;
}

}  // namespace stoker
