#include <algorithm>

#include "datasets/format/format.h"
#include "lib/tensor/message.h"
#include "tools/stoker/commands.h"
#include "tools/stoker/text.h"

namespace stoker::tool {
namespace {

// As in `stoker pack`, "a" also stands for "a.b".
std::vector<std::string> with_members(const std::vector<std::string>& wanted, const Schema& schema) {
  std::vector<std::string> names;
  for (const std::string& name : wanted) {
    bool found = false;
    for (const Field& field : schema) {
      if (!is_within(field.name, name)) continue;
      found = true;
      if (!std::ranges::contains(names, field.name)) names.push_back(field.name);
    }
    if (!found) names.push_back(name);  // For the error.
  }
  return names;
}

}  // namespace

Dataset Selection::open(std::int64_t* first_row) const {
  Dataset whole = Dataset::open(dataset);
  if (!fields.empty()) whole = whole.select(with_members(fields, whole.schema()));
  if (!rows) return whole;
  const std::int64_t size = whole.size();
  const auto place = [size](std::int64_t bound) {
    return std::clamp<std::int64_t>(bound < 0 ? bound + size : bound, 0, size);
  };
  const std::int64_t first = place(rows->first.value_or(0));
  if (first == size && rows->first > 0) {
    fail(ErrorCode::out_of_range, dataset, ": there is no row ", *rows->first, " among its ", counted(size, "row"));
  }
  if (first_row != nullptr) *first_row = first;
  return whole.take(Slice{first, std::max<std::int64_t>(place(rows->end.value_or(size)) - first, 0)});
}

}  // namespace stoker::tool
