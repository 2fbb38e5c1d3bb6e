#include "lib/dataset/table.h"

#include "lib/tensor/message.h"

namespace stoker {

double Table::mean_row_bytes() const {
  double bytes = 0;
  for (std::size_t field = 0; field < schema_.size(); ++field) bytes += mean_bytes(field);
  return bytes;
}

void Table::check_rows(std::span<const std::int64_t> rows) const {
  for (const std::int64_t row : rows) {
    if (row < 0 || row >= size_) fail(ErrorCode::out_of_range, "there is no row ", row, " in a dataset of ", size_);
  }
}

}  // namespace stoker
