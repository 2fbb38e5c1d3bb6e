#include "lib/storage/boundaries.h"

#include <utility>

#include "lib/tensor/message.h"

namespace stoker {

Boundaries::Boundaries(std::vector<std::int64_t> sizes) : starts_(std::move(sizes)) {
  const auto parts = std::ssize(starts_);
  std::int64_t end = 0;
  for (std::int64_t& entry : starts_) {
    const std::int64_t size = std::exchange(entry, end);
    if (__builtin_add_overflow(end, size, &end)) fail(ErrorCode::limit, "the parts' sizes overflow 64 bits");
  }
  starts_.push_back(end);
  if (end == 0) return;

  // Few parts get many buckets each, so that hardly any bucket holds a boundary.
  const std::int64_t buckets = std::max(parts, std::min<std::int64_t>(parts * 32, 4096));
  while ((end >> shift_) > buckets) ++shift_;
  std::size_t part = 0;
  for (std::int64_t bucket = 0; bucket <= (end - 1) >> shift_; ++bucket) {
    while (starts_[part + 1] <= bucket << shift_) ++part;
    first_parts_.push_back(part);
  }
  first_parts_.push_back(parts - 1);
}

}  // namespace stoker
