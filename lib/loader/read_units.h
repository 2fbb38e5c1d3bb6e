#pragma once

#include <cstdint>
#include <memory>

#include "lib/dataset/table.h"
#include "lib/loader/ordering.h"

namespace stoker {

// The share of some bytes from which it pays to read them all.
inline constexpr double kDenseShare = 0.75;

// Cuts a pass into units of reading: runs of steps, or under the block shuffle, its windows. The sources of a mixture
// each have their own windows, so there a run of steps also has a part of each one's next.
class ReadUnits {
 public:
  // `shuffled` says whether the plan takes the table's rows in any order but its own.
  ReadUnits(std::shared_ptr<const PassPlan> plan, std::int64_t first_step, const Table& table, bool shuffled,
            double machine_share);

  const PassPlan& plan() const { return *plan_; }
  std::int64_t first_step() const { return first_step_; }
  const Table::Footprint& footprint() const { return footprint_; }
  // Whether the pass takes the rows about as they are stored.
  bool in_order() const { return in_order_; }
  // Of each step's rows, those that the ranks on this machine take.
  double machine_share() const { return machine_share_; }

  // Those that hold a step's rows.
  std::int64_t first_of(std::int64_t step) const;
  std::int64_t last_of(std::int64_t step) const;
  // How many to read ahead, and about the bytes that this rank has in one.
  std::int64_t ahead() const;
  double bytes() const { return bytes_; }
  // Whether each row is listed in just the units of its own step. A token budget moves rows between windows a little.
  bool are_exact() const { return blocks_ != nullptr ? !plan_->token_plan : !adds_coming_runs_; }
  bool are_windows() const { return blocks_ != nullptr; }

  // Calls `use` with the unit's rows, some at a time.
  void for_each_rows(std::int64_t unit, const Sequence::UseRows& use) const;

 private:
  // A rank's positions fall in the lanes that equal it modulo this.
  std::int64_t lane_period() const;

  std::shared_ptr<const PassPlan> plan_;
  const BlockOrder* blocks_;
  std::int64_t first_step_;
  Table::Footprint footprint_;
  bool in_order_;
  double machine_share_;
  bool adds_coming_runs_ = false;
  std::int64_t steps_per_unit_ = 1;
  double bytes_ = 0;
};

}  // namespace stoker
