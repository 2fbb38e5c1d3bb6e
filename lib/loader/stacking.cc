#include "lib/loader/stacking.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "lib/storage/shard_header.h"
#include "lib/tensor/bits.h"
#include "lib/tensor/gather.h"
#include "lib/tensor/message.h"

namespace stoker {
namespace {

using Dims = std::span<const std::int64_t>;

constexpr std::size_t kCheckedTogether = 128 << 10;
// A cell with a source may point at far fewer bytes than its value has.
constexpr std::size_t kFetchedOfUnsettled = 512;

// Calls `use` with each row in turn, and meanwhile brings later ones into the cache.
template <typename Use>
void for_each_row(const Cells& located, const Use& use) {
  const std::span<const Cell> cells = located.cells;
  const auto bytes_of = [cells](std::size_t row) {
    const Cell& cell = cells[row];
    return std::span(cell.data,
                     cell.source == nullptr ? cell.size : std::min<std::uint64_t>(cell.size, kFetchedOfUnsettled));
  };
  for_each_fetched(cells.size(), bytes_of, [&](std::size_t row) { use(row, cells[row]); });
}

const std::byte* page_of(const Cell& cell) {
  return cell.data - reinterpret_cast<std::uintptr_t>(cell.data) % kPageSize;
}

const std::byte* decoded(const Cell& cell) {
  if (cell.source == nullptr) return cell.data;
  thread_local ByteBuffer scratch;
  scratch.truncate(0);
  cell.copy(0, scratch.extend(cell.size));
  return scratch.data();
}

// Calls copy(offset in the value, offset in the padded row, size) for each run of bytes that they share.
template <typename Copy>
void for_each_run(Dims dims, Dims padded, PadSide side, std::size_t value_at, std::size_t value_size,
                  std::size_t padded_at, std::size_t padded_size, const Copy& copy) {
  if (value_size == 0) return;
  if (dims.empty()) return copy(value_at, padded_at, value_size);
  const std::size_t padded_step = padded_size / padded[0];
  if (side == PadSide::left) padded_at += (padded[0] - dims[0]) * padded_step;
  const std::size_t value_step = value_size / dims[0];
  if (value_step == padded_step) return copy(value_at, padded_at, value_size);
  for (std::int64_t i = 0; i < dims[0]; ++i) {
    for_each_run(dims.subspan(1), padded.subspan(1), side, value_at + i * value_step, value_step,
                 padded_at + i * padded_step, padded_step, copy);
  }
}

void gather_cells(std::span<const Cell> cells, std::size_t size, std::byte* out, bool past_cache) {
  gather(cells.size(), size, [first = cells.data()](std::size_t row) { return first[row].data; }, out, past_cache);
}

// Checks rows while their copy has left them in the core's cache, so that they are read from memory once.
void gather_and_check(std::span<const Cell> cells, std::size_t size, std::byte* out, bool past_cache) {
  const std::size_t most = kCheckedTogether / std::max<std::size_t>(size, 1);
  for (std::size_t first = 0; first < cells.size(); first += most) {
    const std::span some = cells.subspan(first, std::min(most, cells.size() - first));
    gather_cells(some, size, out + first * size, past_cache);
    for (const Cell& cell : some) {
      if (cell.source != nullptr) cell.source->check(cell);
    }
  }
}

Tensor stack_fixed(const FieldPlan& plan, const Cells& located, const BufferPool& pool) {
  const Field& field = plan.field;
  Tensor stacked = allocate(field.dtype, field.shape.stacked(std::ssize(located.cells)), pool);
  const std::span<std::byte> out = stacked.mutable_bytes();
  const std::size_t size = byte_size(field.dtype, field.shape);
  const bool past_cache = outgrows_cache(out.size());
  if (dtype_info(field.dtype).bits == 4 && field.shape.size() % 2 != 0) {
    const std::int64_t count = field.shape.size();
    for_each_row(located, [&](std::int64_t row, const Cell& cell) {
      copy_nibbles(decoded(cell), 0, out.data(), row * count, count);
    });
  } else if (located.settled && !field.optional) {
    gather_cells(located.cells, size, out.data(), past_cache);
  } else if (size <= kCheckedTogether / 4 && std::ranges::all_of(located.cells, &Cell::lies_in_place)) {
    gather_and_check(located.cells, size, out.data(), past_cache);
  } else {
    for_each_row(located, [&](std::size_t row, const Cell& cell) {
      const auto target = out.subspan(row * size, size);
      if (past_cache && cell.lies_in_place()) return copy_and_check(cell, target.data(), past_cache);
      cell.present() ? cell.copy(0, target) : plan.fill.value().fill(target);
    });
  }
  return stacked;
}

Shape padded_shape(const FieldPlan& plan, const Cells& located, std::span<const std::int64_t> rows) {
  Shape shape = plan.field.shape;
  for (const std::size_t axis : plan.ragged_axes) {
    std::int64_t longest = 0;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (located.cells[row].present()) longest = std::max(longest, located.dims_of(plan.field, row)[axis]);
      if (plan.pad_to && longest > *plan.pad_to) {
        fail(ErrorCode::mismatch, "field ", in_quotes(plan.field.name), ", row ", rows[row], ": its length of ",
             longest, " is more than pad_to, which is ", *plan.pad_to,
             ". Raise pad_to, or leave the row out with `take`.");
      }
    }
    shape.set(axis, plan.pad_to.value_or(round_up(longest, plan.pad_multiple)));
  }
  return shape;
}

Tensor stack_padded(const FieldPlan& plan, const Cells& located, std::span<const std::int64_t> rows,
                    const BufferPool& pool) {
  const Shape shape = padded_shape(plan, located, rows);
  Tensor stacked = allocate(plan.field.dtype, shape.stacked(std::ssize(rows)), pool);
  const std::span<std::byte> out = stacked.mutable_bytes();
  const std::size_t size = byte_size(plan.field.dtype, shape);
  const Filler& pad = plan.pad.value();
  for_each_row(located, [&](std::size_t row, const Cell& cell) {
    const auto target = out.subspan(row * size, size);
    if (!cell.present()) return plan.fill.value().fill(target);
    const std::byte* value = plan.ragged_axes.back() == 0 ? nullptr : decoded(cell);  // One run decodes in place.
    std::size_t done = 0;
    for_each_run(located.dims_of(plan.field, row), shape.dims(), plan.pad_side, 0, cell.size, 0, size,
                 [&](std::size_t from, std::size_t to, std::size_t count) {
                   pad.fill(target.subspan(done, to - done));
                   if (value != nullptr) {
                     std::memcpy(&target[to], value + from, count);
                   } else {
                     cell.copy(from, target.subspan(to, count));
                   }
                   done = to + count;
                 });
    pad.fill(target.subspan(done));
  });
  return stacked;
}

Tensor stack_flat(const FieldPlan& plan, const Cells& located, const BufferPool& pool) {
  std::int64_t length = 0;
  for (std::size_t row = 0; row < located.cells.size(); ++row) {
    if (located.cells[row].present() && __builtin_add_overflow(length, located.dims_of(plan.field, row)[0], &length)) {
      fail(ErrorCode::limit, "field ", in_quotes(plan.field.name), ": the batch's length overflows 64 bits");
    }
  }
  Tensor joined = allocate(plan.field.dtype, plan.field.shape.unstacked().stacked(length), pool);
  std::span<std::byte> rest = joined.mutable_bytes();
  for_each_row(located, [&](std::size_t /*row*/, const Cell& cell) {
    cell.copy(0, rest.first(cell.size));
    rest = rest.subspan(cell.size);
  });
  return joined;
}

}  // namespace

bool check_cells(Cells& cells, bool will_copy, bool warm) {
  if (cells.settled) return false;
  cells.settled = true;
  bool decodes = false;
  const auto end = cells.cells.end();
  const auto next_from = [end](auto cell) { return std::ranges::find_if(cell, end, std::identity(), &Cell::source); };
  for (auto cell = next_from(cells.cells.begin()), next = cell; cell != end; cell = next) {
    next = next_from(cell + 1);
    const bool in_place = cell->source->is_in_place();
    decodes = decodes || !in_place;
    if (!in_place || (will_copy && cell->size >= kPageSize)) {
      cells.settled = false;
      continue;
    }
    if (warm && cell->size < kPageSize) {
      cell->source->check_around(*cell);
    } else if (next != end && page_of(*next) != page_of(*cell)) {
      prefetch(page_of(*next), kPageSize);  // Hashing is too quick to hide the wait for a page.
    }
    std::exchange(cell->source, nullptr)->check(*cell);
  }
  return decodes;
}

Tensor stack(const FieldPlan& plan, const Cells& cells, std::span<const std::int64_t> rows, const BufferPool& pool) {
  switch (plan.layout) {
    case FieldPlan::Layout::fixed:
      return stack_fixed(plan, cells, pool);
    case FieldPlan::Layout::padded:
      return stack_padded(plan, cells, rows, pool);
    case FieldPlan::Layout::flat:
      return stack_flat(plan, cells, pool);
    default:
      fail(ErrorCode::invalid_argument, plan.advice());
  }
}

Blob copy_cells(const Field& field, Cells& cells, const BufferPool& pool) {
  const std::uint64_t alignment = is_text(field.dtype) ? 1 : 64;
  const auto room_for = [alignment](const Cell& cell) { return (cell.size + alignment - 1) & ~(alignment - 1); };
  std::uint64_t total = 0;
  for (const Cell& cell : cells.cells) total += room_for(cell);
  Blob memory = pool.acquire(total);
  auto* out = static_cast<std::byte*>(memory.raw());
  for_each_row(cells, [&](std::size_t row, const Cell& cell) {
    if (!cell.present()) return;
    cell.copy(0, {out, cell.size});
    cells.cells[row] = {out, cell.size, nullptr, 0};
    out += room_for(cell);
  });
  cells.settled = true;
  return memory;
}

Tensor unpad(const Tensor& row, const Shape& dims, PadSide side) {
  if (dims.unstacked() == row.shape().unstacked())
    return row.slice(side == PadSide::left ? row.shape()[0] - dims[0] : 0, dims[0]);
  Tensor value = Tensor::uninitialized(row.dtype(), dims);
  for_each_run(dims.dims(), row.shape().dims(), side, 0, value.bytes().size(), 0, row.bytes().size(),
               [&](std::size_t to, std::size_t from, std::size_t count) {
                 std::memcpy(&value.mutable_bytes()[to], &row.bytes()[from], count);
               });
  return value;
}

Tensor allocate(DType dtype, Shape shape, const BufferPool& pool) {
  const std::uint64_t size = byte_size(dtype, shape);
  Blob memory = pool.acquire(size);
  const std::span bytes(static_cast<std::byte*>(memory.raw()), size);
  if (size > 0 && dtype_info(dtype).bits == 4) bytes.back() = std::byte{0};  // It may have half a byte to spare.
  return {dtype, std::move(shape), bytes, std::move(memory)};
}

}  // namespace stoker
