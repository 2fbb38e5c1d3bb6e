#include "lib/loader/read_units.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "lib/storage/machine.h"
#include "lib/storage/shard_header.h"

namespace stoker {
namespace {

constexpr double kUnitBytes = 4 << 20;
constexpr double kBytesAhead = 64 << 20;
constexpr double kLeastRowBytes = 64;  // Listing a row has a cost of its own.

}  // namespace

ReadUnits::ReadUnits(std::shared_ptr<const PassPlan> plan, std::int64_t first_step, const Table& table, bool shuffled,
                     double machine_share)
    : plan_(std::move(plan)),
      blocks_(dynamic_cast<const BlockOrder*>(plan_->sequence.get())),
      first_step_(first_step),
      footprint_(table.footprint()),
      in_order_(!shuffled && !footprint_.is_scattered),
      machine_share_(machine_share) {
  const double row_bytes = table.mean_row_bytes();
  if (blocks_ != nullptr) {
    bytes_ = row_bytes * static_cast<double>(blocks_->window_positions()) / static_cast<double>(lane_period());
    return;
  }
  // They must stay cached until their turn, and be of use to the ranks on this machine.
  const double bytes_in_runs = row_bytes * static_cast<double>(plan_->sequence->rows_in_runs());
  adds_coming_runs_ = bytes_in_runs > 0 && bytes_in_runs <= usable_memory() / 2 && !footprint_.is_scattered &&
                      machine_share >= kDenseShare;
  const auto rows = static_cast<double>(std::max<std::int64_t>(plan_->schedule.positions(first_step).count, 1));
  const double step_bytes = std::max<double>(row_bytes, in_order_ ? kLeastRowBytes : kPageSize) * rows;
  steps_per_unit_ = std::max<std::int64_t>(static_cast<std::int64_t>(kUnitBytes / step_bytes), 1);
  bytes_ = step_bytes * static_cast<double>(steps_per_unit_);
}

std::int64_t ReadUnits::first_of(std::int64_t step) const {
  if (blocks_ == nullptr) return step / steps_per_unit_;
  return plan_->schedule.position_after(step) / blocks_->window_positions();
}

std::int64_t ReadUnits::last_of(std::int64_t step) const {
  if (blocks_ == nullptr) return step / steps_per_unit_;
  return (plan_->schedule.position_after(step + 1) - 1) / blocks_->window_positions();
}

std::int64_t ReadUnits::ahead() const {
  const double room = std::min(kBytesAhead, usable_memory() / 8);
  return blocks_ != nullptr ? 1 : std::max<std::int64_t>(static_cast<std::int64_t>(room / bytes_), 1);
}

void ReadUnits::for_each_rows(std::int64_t unit, const Sequence::UseRows& use) const {
  std::vector<std::int64_t> rows;
  if (blocks_ == nullptr) {
    const Schedule& schedule = plan_->schedule;
    const std::int64_t first = std::max(unit * steps_per_unit_, first_step_);
    const std::int64_t end = std::min((unit + 1) * steps_per_unit_, schedule.steps());
    for (std::int64_t step = first; step < end; ++step) {
      plan_->rows_of(step, rows);
      use(rows);
    }
    if (!adds_coming_runs_ || first >= end) return;
    const auto position = [&](std::int64_t step) { return schedule.position_after(step); };
    plan_->sequence->for_coming_runs(plan_->epoch, {position(first_step_), position(first), position(end)}, use);
    return;
  }
  for (std::int64_t lane = plan_->sharing.rank % lane_period(); lane < blocks_->lanes(); lane += lane_period()) {
    rows.clear();
    blocks_->add_lane_rows(plan_->epoch, unit, lane, rows);
    use(rows);
  }
}

std::int64_t ReadUnits::lane_period() const {
  return plan_->token_plan ? 1 : std::gcd(blocks_->lanes(), plan_->sharing.world_size);
}

}  // namespace stoker
