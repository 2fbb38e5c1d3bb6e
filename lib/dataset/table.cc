#include "lib/dataset/table.h"

#include <set>

#include "lib/tensor/message.h"

namespace stoker {

void Table::locate(std::span<const std::int64_t> rows, std::span<const std::size_t> fields, std::span<Cells> out,
                   Pins& pins) const {
  std::size_t done = 0;
  const auto locate_others = [&](std::size_t end) {
    if (end > done) locate_each(rows, fields.subspan(done, end - done), out.subspan(done, end - done), pins);
    done = end + 1;
  };
  for (std::size_t f = 0; f < fields.size(); ++f) {
    const RowArrays* known = out[f].for_planning ? nullptr : arrays(fields[f]);
    if (known == nullptr) continue;
    locate_others(f);
    out[f].reset(schema_[fields[f]], rows.size());
    known->locate(rows, out[f].cells);
  }
  locate_others(fields.size());
}

const RowArrays* Table::arrays(std::size_t field) const {
  const RowArrays* known = arrays_[field].get();
  if (known != nullptr || !schema_[field].shape.is_fixed()) return known;
  return arrays_[field].keep(find_runs(field), schema_[field]);
}

Table::Footprint Table::footprint() const {
  std::vector<Origin> waiting;
  waiting.reserve(schema_.size());
  for (std::size_t field = 0; field < schema_.size(); ++field) waiting.emplace_back(this, field);
  std::set<Origin> seen;
  Footprint total;
  while (!waiting.empty()) {
    const auto [table, field] = waiting.back();
    waiting.pop_back();
    if (!seen.emplace(table, field).second) continue;
    const Footprint own = table->own_footprint(field);
    total = {total.value_bytes + own.value_bytes, total.stored_bytes + own.stored_bytes,
             total.is_scattered || own.is_scattered};
    for (const Origin& origin : table->origins(field)) waiting.push_back(origin);
  }
  return total;
}

int Table::join_depth() const {
  const std::vector<Origin> below = schema_.empty() ? std::vector<Origin>() : origins(0);
  return below.empty() ? 0 : below[0].first->join_depth();
}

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
