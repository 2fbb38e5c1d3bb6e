#include "lib/loader/read_planner.h"

#include <algorithm>
#include <utility>

#include "lib/loader/needed_ranges.h"
#include "lib/storage/bulk_read.h"
#include "lib/storage/machine.h"
#include "lib/storage/shard_column.h"
#include "lib/tensor/huge_page.h"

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

ReadPlanner::ReadPlanner(const Collator& collator, const ReadUnits& units, std::int64_t steps_in_flight)
    : collator_(collator), units_(units), settled_unit_(first_settled_unit(steps_in_flight)) {
  collator.reading_pool().keep_at_least(units.ahead() + 2);
  const Schedule& schedule = units.plan().schedule;
  const auto rows = schedule.position_after(schedule.steps()) - schedule.position_after(units.first_step());
  const double row_bytes = collator.table().mean_row_bytes();
  const Table::Footprint& whole = units.footprint();
  const double times_read = row_bytes * static_cast<double>(rows) / whole.value_bytes;  // By all ranks together.
  const double share_read = std::min(times_read, 1.0);
  const auto ranks = static_cast<double>(units.plan().sharing.world_size);
  // Ranks thin the rows out evenly, so that small ones still lie on every page. A view's may lie close together.
  const double pages_touched = share_read >= kDenseShare ? share_read * std::max(kPageSize / row_bytes, 1.0) : 0;
  if (pages_touched * units.machine_share() >= kDenseShare) density_ = Density::pages_with_neighbours;
  if (pages_touched / ranks >= kDenseShare) density_ = Density::pages;
  if (times_read / ranks >= kDenseShare) density_ = Density::bytes;
  shares_stretches_ = units.machine_share() * ranks > 1.5 && units.in_order() && row_bytes < kLongRange;

  const double memory = usable_memory();
  is_small_ = whole.stored_bytes <= std::min(memory / 2, kMostReadEarly);
  const double held = units.bytes() * static_cast<double>(units.ahead() + 2);
  is_oversized_ =
      share_read * whole.stored_bytes > 1.5 * memory && held <= memory / 4 && units.are_exact() && !shares_stretches_;
  // Large rows, and runs of small ones, are checked more cheaply as they are copied. But a shuffle that reads stretches
  // leaves the cores idle until most is read.
  std::vector<std::int64_t> first_batch;
  units.plan().rows_of(units.first_step(), first_batch);
  const bool has_small_copies = row_bytes < kPageSize && !collator.copies_as_run(first_batch);
  checks_ahead_ = has_small_copies || !(units.in_order() || is_oversized_);
}

// Where a consumer is taken to want all of the pass, and not just a look: after the steps that the prefetcher starts
// with, once reading rows one by one has cost a few percent of reading all in bulk. At once, if those steps cost more.
std::int64_t ReadPlanner::first_settled_unit(std::int64_t steps_in_flight) const {
  constexpr double kCostOfLonePage = 16;  // As a multiple of one read in bulk.
  constexpr double kTrialCost = 1.0 / 32;
  if (units_.are_windows()) return 0;  // Even one step waits for a whole window.
  const std::int64_t steps = units_.plan().schedule.steps() - units_.first_step();
  const double pages_per_row = collator_.table().mean_row_bytes() / kPageSize;
  const double steps_costing_all = static_cast<double>(steps) * std::min(pages_per_row, 1.0) / kCostOfLonePage;
  if (!units_.in_order() && static_cast<double>(steps_in_flight + 1) >= steps_costing_all) return 0;
  const std::int64_t trial = std::max(static_cast<std::int64_t>(kTrialCost * steps_costing_all), steps_in_flight + 1);
  return units_.last_of(units_.first_step() + std::min(trial, steps - 1)) + 1;
}

std::size_t ReadPlanner::threads() const { return is_oversized_ ? 32 : 8; }

bool ReadPlanner::reads_stretches(const Range& range, std::int64_t unit) const {
  const bool is_long = range.bytes.size() >= kLongRange;
  // Ranks that each have long runs of their own read just those, and the short pieces into which a shard's end cuts
  // one.
  const bool is_of_own_run = is_long ? !units_.in_order() : units_.are_windows() && !units_.footprint().is_scattered;
  if (density_ < (is_of_own_run ? Density::bytes : Density::pages_with_neighbours)) return false;
  if (is_small_) return is_long || unit >= settled_unit_;
  return shares_stretches_ || (units_.in_order() && range.bytes.size() >= kHugePageSize);
}

void ReadPlanner::add_stretches(const Ranges& stretches, const std::shared_ptr<const Pins>& pins,
                                std::vector<Readers::Job>& jobs) {
  if (stretches_read_.size() > kMostStretchesKept) stretches_read_.clear();
  for (const Range& stretch : stretches) {
    const ShardColumn::Home& shard = stretch.column->home();
    if (!stretches_read_.emplace(hash_value(shard.path), stretch.column->extent_of(stretch.bytes).offset).second)
      continue;
    const bool is_huge = fills_huge_page(stretch);
    if (is_huge && !(reader_ && reader_->is_for(shard.path, shard.file)))
      reader_ = std::make_shared<HugePageReader>(shard.path, shard.file);
    jobs.emplace_back(
        [pins, stretch, reader = is_huge ? reader_ : nullptr, check = checks_ahead_ && density_ >= Density::pages] {
          read_stretch(stretch, reader.get(), check);
        });
  }
}

ReadPlanner::Reads ReadPlanner::plan(std::int64_t unit, const std::function<void()>& poll) {
  // Jobs keep their shards mapped. Where a unit has too many, this thread advises at once, and lets them go.
  const auto spill = [](const NeededRanges& some) {
    for (const Ranges* ranges : {&some.others, &some.copied}) {
      for (const Range& range : *ranges) will_need(range.bytes);
    }
  };
  NeededRanges needed = needed_ranges(collator_, units_, unit, kMostPins / (units_.ahead() + 2), spill, poll);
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
  add_stretches(stretches, pins, reads.jobs);
  if (!direct.empty())
    reads.direct = std::make_shared<DirectPages>(direct, pins, collator_.reading_pool(), checks_ahead_);
  return reads;
}

}  // namespace stoker
