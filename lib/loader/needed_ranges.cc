#include "lib/loader/needed_ranges.h"

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "lib/storage/shard_header.h"
#include "stoker/error.h"

namespace stoker {
namespace {

constexpr std::size_t kRowsPerLocate = 512;

// Joins `range` to `last` if they overlap, or share or touch a page.
bool join(Range& last, const Range& range) {
  const auto page = [](const std::byte* at) { return reinterpret_cast<std::uintptr_t>(at) / kPageSize; };
  const std::byte* end = last.bytes.data() + last.bytes.size();
  if (range.column != last.column || range.bytes.data() < last.bytes.data() ||
      page(range.bytes.data()) > page(end - 1) + 1) {
    return false;
  }
  last.bytes = {last.bytes.data(), std::max(end, range.bytes.data() + range.bytes.size())};
  return true;
}

void add(const Range& range, Ranges& ranges) {
  if (!range.bytes.empty() && (ranges.empty() || !join(ranges.back(), range))) ranges.push_back(range);
}

void sort_and_merge(Ranges& ranges) {
  std::ranges::sort(ranges, {}, [](const Range& range) { return range.bytes.data(); });
  for (const Range& range : std::exchange(ranges, {})) add(range, ranges);
}

void add_cells(const Cells& cells, bool are_copied, NeededRanges& needed) {
  Ranges listed;
  for (const Cell& cell : cells.cells) {
    if (cell.source == nullptr) continue;
    listed.clear();
    cell.source->list_ranges(cell, 0, cell.size, listed);
    const bool is_plain_copy = are_copied && cell.source->is_in_place();
    for (const Range& range : listed)
      add(range, is_plain_copy && range.column != nullptr ? needed.copied : needed.others);
  }
}

}  // namespace

NeededRanges needed_ranges(const Collator& collator, const ReadUnits& units, std::int64_t unit, std::size_t most_pins,
                           const std::function<void(const NeededRanges&)>& spill) {
  NeededRanges needed;
  const auto finish = [&] {
    sort_and_merge(needed.copied);
    sort_and_merge(needed.others);
    return std::exchange(needed, {});
  };
  std::vector<Cells> located;
  try {
    for (const std::vector<std::size_t>& fields : collator.field_groups()) {
      located.resize(fields.size(), {.cells = {}, .dims = {}, .keep_sources = true});
      units.for_each_rows(unit, [&](std::span<const std::int64_t> rows) {
        for (std::size_t done = 0; done < rows.size(); done += kRowsPerLocate) {
          const auto some = rows.subspan(done, std::min(kRowsPerLocate, rows.size() - done));
          collator.table().locate(some, fields, located, needed.pins);
          for (std::size_t f = 0; f < fields.size(); ++f) add_cells(located[f], collator.copies(fields[f]), needed);
          if (needed.pins.size() > most_pins) spill(finish());
        }
      });
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
  return finish();
}

}  // namespace stoker
