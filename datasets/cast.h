#pragma once

#include <cstdint>
#include <string>

#include "stoker/column.h"
#include "stoker/error.h"

namespace stoker {

// An error at a row of a block, for a caller that knows where the block lies in its file.
struct RowError : Error {
  RowError(std::int64_t row, const std::string& message) : Error(ErrorCode::mismatch, message), row(row) {}

  std::int64_t row;
};

// Integers must come out exact. Floating-point numbers round to a narrower floating-point type, but must not
// overflow it. Bytes become strings only if they are UTF-8. Throws a RowError at the first value that does not fit.
Column cast_column(const Column& column, DType dtype);

}  // namespace stoker
