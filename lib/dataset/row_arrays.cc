#include "lib/dataset/row_arrays.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "lib/tensor/gather.h"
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
    : runs_(std::move(runs)), boundaries_(sizes_of(runs_)), value_size_(value_size) {
  for (std::int64_t row = 0; row < boundaries_.total(); row += std::int64_t{1} << boundaries_.shift()) {
    const std::size_t run = boundaries_.find(row);
    const auto stride = static_cast<std::uint64_t>(runs_[run].stride);
    const auto origin = reinterpret_cast<std::uintptr_t>(runs_[run].first) - boundaries_.start(run) * stride;
    shortcuts_.push_back({boundaries_.start(run + 1), origin, stride});
  }
}

// A function from a row to its address. It holds copies, which a loop's stores cannot alias.
auto RowArrays::addresses() const {
  return [this, shortcuts = shortcuts_.data(), shift = boundaries_.shift()](std::int64_t row) {
    const Shortcut& run = shortcuts[row >> shift];
    if (row >= run.end) [[unlikely]]
      return search(row);
    return reinterpret_cast<const std::byte*>(run.origin + row * run.stride);  // NOLINT(performance-no-int-to-ptr)
  };
}

void RowArrays::locate(std::span<const std::int64_t> rows, std::span<Cell> out) const {
  std::ranges::transform(rows, out.begin(), [address = addresses(), size = value_size_](std::int64_t row) {
    const std::byte* value = address(row);
    if (size <= kCacheLine) prefetch(value);  // Its wait for memory overlaps the rest of this loop.
    return Cell{value, size, nullptr, 0};
  });
}

void RowArrays::gather(std::span<const std::int64_t> rows, std::byte* out) const {
  stoker::gather(
      rows.size(), value_size_, [address = addresses(), rows](std::size_t i) { return address(rows[i]); }, out,
      outgrows_cache(rows.size() * value_size_));
}

const std::byte* RowArrays::search(std::int64_t row) const {
  const std::size_t run = boundaries_.find(row);
  return runs_[run].first + (row - boundaries_.start(run)) * runs_[run].stride;
}

Runs RowArrays::runs_of(const Slice& slice) const {
  Runs runs;
  for (std::int64_t done = 0; done < slice.count; done += runs.back().rows) {
    const std::int64_t row = slice.first + done * slice.step;
    const std::size_t run = boundaries_.find(row);
    const std::int64_t edge = slice.step > 0 ? boundaries_.start(run + 1) - 1 : boundaries_.start(run);
    const std::int64_t rows = std::min((edge - row) / slice.step + 1, slice.count - done);
    runs.push_back({rows, addresses()(row), runs_[run].stride * (rows > 1 ? slice.step : 1)});
  }
  return runs;
}

const std::byte* RowArrays::unbroken(std::int64_t first, std::int64_t last) const {
  const std::size_t run = boundaries_.find(first);
  const bool has_gap = last >= boundaries_.start(run + 1) || std::cmp_not_equal(runs_[run].stride, value_size_);
  return has_gap && last > first ? nullptr : addresses()(first);
}

const RowArrays* KeptArrays::keep(Runs runs, const Field& field) const {
  if (runs.empty()) return nullptr;
  return &offer(std::make_unique<RowArrays>(std::move(runs), byte_size(field.dtype, field.shape)));
}

}  // namespace stoker
