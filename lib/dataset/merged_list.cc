#include "lib/dataset/merged_list.h"

namespace stoker {

const RowList* MergedList::get(const Lists& from, std::int64_t size,
                               const std::function<std::vector<std::int64_t>()>& make) const {
  if (size <= kMostRows && !begun_ && !begun_.exchange(true)) {
    from_ = from;
    list_.emplace(make());
    made_ = true;
  }
  return made_ && from == from_ ? made() : nullptr;
}

}  // namespace stoker
