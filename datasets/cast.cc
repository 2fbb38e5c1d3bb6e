#include "datasets/cast.h"

#include "lib/stages/convert.h"
#include "lib/tensor/message.h"

namespace stoker {
namespace {

void cast_row(const Tensor& value, std::int64_t row, DType dtype, Column& out) {
  if (is_text(dtype)) {
    for (std::int64_t i = 0; dtype == DType::string && i < value.size(); ++i) {
      if (!is_utf8(value.text(i))) throw RowError(row, "the bytes are not UTF-8, so they do not fit in string");
    }
    return out.push_back(dtype, value.shape(), value.bytes());
  }
  const std::span<std::byte> bytes = out.emplace_back(dtype, value.shape(), byte_size(dtype, value.shape()));
  if (bytes.empty()) return;
  if (const auto misfit =
          convert_keeping_integers(value.dtype(), value.bytes().data(), dtype, bytes.data(), value.size()))
    throw RowError(row, message(*misfit, " does not fit in ", dtype));
}

}  // namespace

Column cast_column(const Column& column, DType dtype) {
  if (!column.typed() || column.dtype() == dtype) return column;
  const auto is_complex = [](DType each) { return dtype_info(each).kind == DTypeKind::complex; };
  const bool has_elements =
      !column.bytes().empty() || (is_text(column.dtype()) && column.absent_count() < column.size());
  if (has_elements &&
      (is_text(column.dtype()) != is_text(dtype) || (is_complex(column.dtype()) && !is_complex(dtype)))) {
    fail(ErrorCode::mismatch, column.dtype(), " cannot be cast to ", dtype);
  }
  if (column.uniform() && has_elements && dtype_info(column.dtype()).bits >= 8 && dtype_info(dtype).bits >= 8) {
    const Tensor all = Tensor::uninitialized(dtype, column.shape().stacked(column.size()));
    if (!convert_keeping_integers(column.dtype(), column.bytes().data(), dtype, all.mutable_bytes().data(),
                                  all.size())) {
      return Column::stacked(all);
    }
  }
  Column out(dtype, column.shape());
  for (std::int64_t row = 0; row < column.size(); ++row) {
    column.present(row) ? cast_row(column[row], row, dtype, out) : out.push_absent();
  }
  return out;
}

}  // namespace stoker
