#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "lib/storage/boundaries.h"
#include "lib/storage/cell.h"
#include "lib/tensor/write_once.h"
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

  std::int64_t size() const { return boundaries_.total(); }
  const Runs& runs() const { return runs_; }
  Runs runs_of(const Slice& slice) const;

  void locate(std::span<const std::int64_t> rows, std::span<Cell> out) const;
  // Copies the rows' values end to end. That is quicker than locating them first, since it overlaps waits for memory.
  void gather(std::span<const std::int64_t> rows, std::byte* out) const;
  // The address of row `first`, if the rows up to `last` follow it without a gap. Otherwise null.
  const std::byte* unbroken(std::int64_t first, std::int64_t last) const;

 private:
  // The run that holds the first row of one of the boundaries' buckets, ready for use.
  struct Shortcut {
    std::int64_t end;
    std::uintptr_t origin;  // Where row 0 would be.
    std::uint64_t stride;
  };

  auto addresses() const;
  [[gnu::pure, gnu::noinline]] const std::byte* search(std::int64_t row) const;

  Runs runs_;
  Boundaries boundaries_;
  std::vector<Shortcut> shortcuts_;
  std::uint64_t value_size_;
};

class KeptArrays : public WriteOnce<RowArrays> {
 public:
  // Returns those that it keeps from now on, or null if there are no runs.
  const RowArrays* keep(Runs runs, const Field& field) const;
};

}  // namespace stoker
