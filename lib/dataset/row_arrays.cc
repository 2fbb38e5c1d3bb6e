#include "lib/dataset/row_arrays.h"

#include <algorithm>
#include <utility>

#include "lib/tensor/prefetch.h"

namespace stoker {
namespace {

std::vector<std::int64_t> sizes_of(const Runs& runs) {
  std::vector<std::int64_t> sizes(runs.size());
  std::ranges::transform(runs, sizes.begin(), &Run::rows);
  return sizes;
}

}  // namespace

RowArrays::RowArrays(Runs runs, std::uint64_t value_size)
    : runs_(std::move(runs)), boundaries_(sizes_of(runs_)), value_size_(value_size) {}

Runs RowArrays::runs_of(const Slice& slice) const {
  Runs runs;
  for (std::int64_t done = 0; done < slice.count; done += runs.back().rows) {
    const std::int64_t row = slice.first + done * slice.step;
    const std::size_t run = boundaries_.find(row);
    const std::int64_t edge = slice.step > 0 ? boundaries_.start(run + 1) - 1 : boundaries_.start(run);
    const std::int64_t rows = std::min((edge - row) / slice.step + 1, slice.count - done);
    runs.push_back({rows, address(run, row), runs_[run].stride * (rows > 1 ? slice.step : 1)});
  }
  return runs;
}

void RowArrays::locate(std::span<const std::int64_t> rows, Cell* out) const {
  const auto fill = [&, size = value_size_](const auto& address_of) {
    for (const std::int64_t row : rows) {
      const std::byte* value = address_of(row);
      // For a row of one cache line, the wait for memory overlaps the rest of this loop.
      if (size <= 64) prefetch(value);
      *out++ = {value, size, nullptr, 0};
    }
  };
  if (runs_.size() == 1) {
    fill([run = runs_[0]](std::int64_t row) { return run.first + row * run.stride; });
  } else {
    fill([&](std::int64_t row) { return address(boundaries_.find(row), row); });
  }
}

const std::byte* RowArrays::unbroken(std::int64_t first, std::int64_t last) const {
  const std::size_t run = boundaries_.find(first);
  const bool has_gap = last >= boundaries_.start(run + 1) || std::cmp_not_equal(runs_[run].stride, value_size_);
  return has_gap && last > first ? nullptr : address(run, first);
}

}  // namespace stoker
