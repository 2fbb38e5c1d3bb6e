#pragma once

#include <cstdint>
#include <span>

#include "lib/loader/buffer_pool.h"
#include "lib/loader/field_plan.h"
#include "lib/storage/cell.h"
#include "stoker/tensor.h"

// From one field's cells to its part of a batch.
namespace stoker {

// Checks the cells that are values in place, but leaves large ones to their copy if there will be one.
// In a `warm` pass it checks the pages around small ones too, since in runs that is much quicker.
// Returns whether any must be decoded.
bool check_cells(Cells& cells, bool will_copy, bool warm);

// The one copy. The plan must not be one of examples. `rows` are for messages.
Tensor stack(const FieldPlan& plan, const Cells& cells, std::span<const std::int64_t> rows, const BufferPool& pool);

// Copies or decodes every value into one buffer, and points the cells there.
Blob copy_cells(const Field& field, Cells& cells, const BufferPool& pool);

// The value of shape `dims` inside one row of a padded tensor.
Tensor unpad(const Tensor& row, const Shape& dims, PadSide side);

Tensor allocate(DType dtype, Shape shape, const BufferPool& pool);

}  // namespace stoker
