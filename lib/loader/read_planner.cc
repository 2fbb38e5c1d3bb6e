#include "lib/loader/read_planner.h"

#include <algorithm>
#include <utility>

#include "lib/loader/needed_ranges.h"
#include "lib/storage/bulk_read.h"
#include "lib/storage/machine.h"
#include "lib/storage/shard_column.h"

namespace stoker {
namespace {

// A shuffle's first steps touch nearly every stretch, so this bounds what they may have to wait for.
constexpr double kMostReadEarly = std::uint64_t{8} << 30;
constexpr std::size_t kLongRange = 64 << 10;
constexpr std::size_t kAdviceBytesPerJob = 1 << 20;
constexpr std::size_t kMostPins = 8192;
constexpr std::size_t kMostStretchesKept = 1 << 14;

void add_advice(const Ranges& ranges, const std::shared_ptr<const Pins>& pins, std::vector<Readers::Job>& jobs) {
  for (auto first = ranges.begin(), end = first; first != ranges.end(); first = end) {
    for (std::size_t bytes = 0; end != ranges.end() && bytes < kAdviceBytesPerJob; ++end)
      bytes += std::max<std::size_t>(end->bytes.size(), kPageSize);
    jobs.emplace_back([pins, some = Ranges(first, end)] {
      for (const Range& range : some) will_need(range.bytes);
    });
  }
}

}  // namespace

ReadPlanner::ReadPlanner(const Collator& collator, const ReadUnits& units, const Pass& pass)
    : collator_(collator), units_(units), pass_(pass) {
  const Table::Footprint whole = collator.table().footprint();
  const double memory = usable_memory();
  is_dense_ = pass.bytes >= 0.75 * whole.value_bytes;
  is_small_ = whole.stored_bytes <= std::min(memory / 2, kMostReadEarly);
  const double share_read = std::min(pass.bytes * pass.ranks / whole.value_bytes, 1.0);
  const double held = units.bytes() * static_cast<double>(units.ahead() + 2);
  is_oversized_ = share_read * whole.stored_bytes > 1.5 * memory && held <= memory / 4 && units.are_exact();
  // A shuffle leaves the cores idle until most is read. In order, large rows are checked more cheaply as they are
  // copied.
  checks_ahead_ = !pass.in_order || collator.table().mean_row_bytes() < kPageSize;
}

std::size_t ReadPlanner::threads() const { return is_oversized_ ? 32 : 8; }

bool ReadPlanner::reads_stretches(const Range& range, std::int64_t unit) const {
  if (!is_dense_) return false;
  if (is_small_) return range.bytes.size() >= kLongRange || unit >= pass_.settled_unit;
  return pass_.in_order && range.bytes.size() >= kHugePageSize;
}

ReadPlanner::Reads ReadPlanner::plan(std::int64_t unit, const std::function<void()>& poll) {
  // Jobs keep their shards mapped. Where a unit has too many, this thread advises at once, and lets them go.
  NeededRanges needed = needed_ranges(collator_, units_, unit, kMostPins / (units_.ahead() + 2), [&](const auto& some) {
    for (const Ranges* ranges : {&some.others, &some.copied}) {
      for (const Range& range : *ranges) will_need(range.bytes);
    }
    poll();
  });
  const auto pins = std::make_shared<const Pins>(std::move(needed.pins));
  Ranges direct;
  Ranges stretches;
  Ranges advised;
  for (const Ranges* ranges : {&needed.others, &needed.copied}) {
    for (const Range& range : *ranges) {
      if (is_oversized_ && ranges == &needed.copied && range.bytes.size() >= kLongRange) {
        direct.push_back(range);
      } else if (reads_stretches(range, unit)) {
        list_stretches(range, stretches);
      } else {
        advised.push_back(range);
      }
    }
  }

  Reads reads;
  add_advice(advised, pins, reads.jobs);
  if (stretches_read_.size() > kMostStretchesKept) stretches_read_.clear();
  for (const Range& stretch : stretches) {
    if (!stretches_read_.insert(stretch.bytes.data()).second) continue;
    const ShardColumn::Home& shard = stretch.column->home();
    if (!reader_ || !reader_->is_for(shard.path, shard.file))
      reader_ = std::make_shared<HugePageReader>(shard.path, shard.file);
    reads.jobs.emplace_back(
        [pins, stretch, reader = reader_, check = checks_ahead_] { read_stretch(stretch, *reader, check); });
  }
  if (direct.empty()) return reads;
  reads.direct = std::make_shared<DirectPages>(direct, pins, collator_.pool());
  for (std::size_t i = 0; i < direct.size(); ++i)
    reads.jobs.emplace_back([pages = reads.direct, i] { pages->read(i); });
  return reads;
}

}  // namespace stoker
