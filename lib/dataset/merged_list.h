#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "lib/dataset/row_list.h"

namespace stoker {

// One list that does the work of those in and under a view, made when it is first asked for.
// Safe to use from any thread. It never waits, so a fork cannot hang it.
class MergedList {
 public:
  using Lists = std::vector<const RowList*>;

  static constexpr std::int64_t kMostRows = 1 << 25;  // Each takes 8 bytes while it is made.

  // `make` gives its `size` rows. Null if they are too many, while another thread makes it, or if it was made from
  // other lists.
  const RowList* get(const Lists& from, std::int64_t size,
                     const std::function<std::vector<std::int64_t>()>& make) const;
  const RowList* made() const { return made_ && list_ ? &*list_ : nullptr; }

 private:
  mutable std::atomic<bool> begun_{false};
  mutable std::atomic<bool> made_{false};
  mutable Lists from_;
  mutable std::optional<RowList> list_;
};

}  // namespace stoker
