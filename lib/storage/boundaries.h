#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace stoker {

// Parts that lie end to end, such as shards or documents. Finds the one that holds an index in about
// constant time, with few branches that the CPU cannot predict.
class Boundaries {
 public:
  // A part may be empty.
  explicit Boundaries(std::vector<std::int64_t> sizes);

  std::int64_t total() const { return starts_.back(); }
  // Takes the number of parts too.
  std::int64_t start(std::size_t part) const { return starts_[part]; }
  // A bucket is 2^shift indices. Most lie within one part.
  int shift() const { return shift_; }

  // The index must be below total().
  std::size_t find(std::int64_t index) const {
    const std::size_t* bucket = &first_parts_[index >> shift_];
    if (index < starts_[bucket[0] + 1]) return bucket[0];
    return std::upper_bound(&starts_[bucket[0] + 1], &starts_[bucket[1] + 1], index) - starts_.data() - 1;
  }

 private:
  std::vector<std::int64_t> starts_;
  std::vector<std::size_t> first_parts_;  // The part that holds each multiple of 2^shift_.
  int shift_ = 0;
};

}  // namespace stoker
