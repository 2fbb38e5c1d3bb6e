#include <utility>

#include "lib/stages/convert.h"
#include "lib/stages/field_rows.h"
#include "lib/tensor/message.h"
#include "stoker/stages.h"

namespace stoker::stages {
namespace {

Tensor cast_rows(const Batch& batch, const FieldRows& rows, DType dtype) {
  if (rows.stacked.writable() && rows.dtype() == dtype) return rows.stacked;
  const Shape shape = rows.shape();
  Tensor result = batch.allocate(dtype, shape.stacked(rows.size()));
  std::byte* out = result.mutable_bytes().data();
  if (rows.stacked.defined()) convert(rows.dtype(), rows.stacked.bytes().data(), dtype, out, result.size());
  for (const Tensor& row : rows.apart) {
    convert(row.dtype(), row.bytes().data(), dtype, out, shape.size());
    out += byte_size(dtype, shape);
  }
  return result;
}

}  // namespace

Stage cast(std::string field, DType dtype) {
  if (is_text(dtype)) fail(ErrorCode::invalid_argument, "the cast stage makes numbers, not ", dtype);
  // Rows of half bytes need not start on a byte, so they are converted as one.
  const bool as_one = dtype_info(dtype).bits < 8;
  return field_stage("cast", std::move(field), [dtype, as_one](Batch& batch, const std::string& name) {
    if (as_one) batch.set(name, batch.tensor(name));
    batch.set(name, cast_rows(batch, FieldRows(batch, name, false), dtype));
  });
}

}  // namespace stoker::stages
