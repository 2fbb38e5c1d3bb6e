#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

#include "lib/storage/boundaries.h"
#include "lib/storage/cell.h"
#include "lib/tensor/prefetch.h"
#include "stoker/dataset.h"

namespace stoker {

// Rows at even distances in a mapping.
struct Run {
  std::int64_t rows;
  const std::byte* first;
  std::int64_t stride;
};

using Runs = std::vector<Run>;

// A field whose values are plain, of one size and all checked, so that a row's address is only arithmetic.
// Slices and joins of such fields are such fields too, and so cost nothing for each row.
class RowArrays {
 public:
  RowArrays(Runs runs, std::uint64_t value_size);

  const Runs& runs() const { return runs_; }
  Runs runs_of(const Slice& slice) const;

  // Fills the cells for row_at(0), row_at(1) and so on, which it calls once each, in that order.
  template <typename RowAt>
  void locate(RowAt row_at, std::span<Cell> out) const {
    const auto fill = [&, size = value_size_](auto is_one_line) {
      for (std::size_t i = 0; i < out.size(); ++i) {
        const std::byte* value = address(row_at(i));
        if (is_one_line) prefetch(value);  // Its wait for memory overlaps the rest of this loop.
        out[i] = {value, size, nullptr, 0};
      }
    };
    value_size_ <= 64 ? fill(std::true_type()) : fill(std::false_type());
  }
  // The address of row `first`, if the rows up to `last` follow it without a gap. Otherwise null.
  const std::byte* unbroken(std::int64_t first, std::int64_t last) const;

 private:
  // The run that holds the first row of one of the boundaries' buckets, ready for use.
  struct Shortcut {
    std::int64_t end;
    std::uintptr_t origin;  // Where row 0 would be.
    std::uint64_t stride;
  };

  const std::byte* address(std::int64_t row) const {
    const Shortcut& run = shortcuts_[row >> boundaries_.shift()];
    if (row >= run.end) [[unlikely]]
      return search(row);
    return reinterpret_cast<const std::byte*>(run.origin + row * run.stride);  // NOLINT(performance-no-int-to-ptr)
  }
  [[gnu::pure]] const std::byte* search(std::int64_t row) const;

  Runs runs_;
  Boundaries boundaries_;
  std::vector<Shortcut> shortcuts_;
  std::uint64_t value_size_;
};

}  // namespace stoker
