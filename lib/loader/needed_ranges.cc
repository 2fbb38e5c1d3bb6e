#include "lib/loader/needed_ranges.h"

#include <algorithm>
#include <array>
#include <span>
#include <utility>
#include <vector>

#include "lib/order/sequence.h"
#include "lib/storage/shard_column.h"
#include "stoker/error.h"

namespace stoker {
namespace {

constexpr std::size_t kRowsPerLocate = 512;
constexpr std::ptrdiff_t kShortestRun = 8;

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

// Finds the ranges of some fields.
class RangeFinder {
 public:
  RangeFinder(const Collator& collator, std::span<const std::size_t> fields, NeededRanges& needed)
      : collator_(collator), fields_(fields), needed_(needed), located_(fields.size(), {.for_planning = true}) {}

  void add_rows(std::span<const std::int64_t> rows) {
    loose_.clear();
    for (auto first = rows.begin(), end = first; first != rows.end(); first = end) {
      const auto jumps = [](std::int64_t a, std::int64_t b) { return b != a + 1; };
      end = are_consecutive({first, rows.end()}) ? rows.end() : std::adjacent_find(first, rows.end(), jumps);
      if (end != rows.end()) ++end;
      if (end - first < kShortestRun || !add_run(*first, end[-1])) loose_.insert(loose_.end(), first, end);
    }
    collator_.table().locate(loose_, fields_, located_, needed_.pins);
    for (std::size_t f = 0; f < fields_.size(); ++f) {
      for (const Cell& cell : located_[f].cells) {
        for (const Range& range : ranges_of(cell)) add(range, list_for(f, cell));
      }
    }
  }

 private:
  // If the two ends lie in one column, as far apart as the rows, adds all between them without locating it.
  bool add_run(std::int64_t first, std::int64_t last) {
    Pins pins;
    collator_.table().locate(std::array{first, last}, fields_, located_, pins);
    const auto is_run = [&](const Cells& ends) {
      const Cell& head = ends.cells[0];
      const Cell& tail = ends.cells[1];
      return dynamic_cast<const ShardColumn*>(head.source) != nullptr && head.source == tail.source &&
             tail.key - head.key == last - first && head.data <= tail.data;
    };
    if (!std::ranges::all_of(located_, is_run)) return false;
    if (!pins.empty() && (needed_.pins.empty() || pins != Pins{needed_.pins.back()})) needed_.pins.append_range(pins);
    for (std::size_t f = 0; f < fields_.size(); ++f) {
      const Cell& head = located_[f].cells[0];
      const Range tail = ranges_of(located_[f].cells[1]).back();
      add({{head.data, tail.bytes.data() + tail.bytes.size()}, tail.column}, list_for(f, head));
    }
    return true;
  }

  const Ranges& ranges_of(const Cell& cell) {
    listed_.clear();
    if (cell.source != nullptr) cell.source->list_ranges(cell, 0, cell.size, listed_);
    return listed_;
  }

  Ranges& list_for(std::size_t f, const Cell& cell) const {
    return collator_.copies(fields_[f]) && cell.lies_in_place() ? needed_.copied : needed_.others;
  }

  const Collator& collator_;
  std::span<const std::size_t> fields_;
  NeededRanges& needed_;
  std::vector<Cells> located_;
  std::vector<std::int64_t> loose_;
  Ranges listed_;
};

}  // namespace

NeededRanges needed_ranges(const Collator& collator, const ReadUnits& units, std::int64_t unit, std::size_t most_pins,
                           const std::function<void(const NeededRanges&)>& spill, const std::function<void()>& poll) {
  NeededRanges needed;
  const auto finish = [&] {
    sort_and_merge(needed.copied);
    sort_and_merge(needed.others);
    return std::exchange(needed, {});
  };
  try {
    for (const std::vector<std::size_t>& fields : collator.field_groups()) {
      RangeFinder finder(collator, fields, needed);
      units.for_each_rows(unit, [&](std::span<const std::int64_t> rows) {
        for (std::size_t done = 0; done < rows.size(); done += kRowsPerLocate) {
          finder.add_rows(rows.subspan(done, std::min(kRowsPerLocate, rows.size() - done)));
          if (needed.pins.size() > most_pins) spill(finish());
          poll();
        }
      });
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
  return finish();
}

}  // namespace stoker
