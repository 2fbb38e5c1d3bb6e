#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <vector>

#include "lib/loader/field_plan.h"
#include "lib/order/schedule.h"
#include "lib/storage/cell.h"
#include "stoker/batch.h"

namespace stoker {

using Clock = std::chrono::steady_clock;

struct Cost {
  Clock::duration time{};
  std::uint64_t bytes = 0;
};

// What making one batch took; see LoaderCosts.
struct BatchCosts {
  Cost order;
  Cost fetch;
  Cost decode;
  Cost collate;
  Cost disk;
  std::vector<Cost> stages;
};

// Charges the time since it was last called.
class Stopwatch {
 public:
  void charge(Cost& cost, std::uint64_t bytes) {
    const Clock::time_point now = Clock::now();
    cost.time += now - last_;
    cost.bytes += bytes;
    last_ = now;
  }
  Clock::duration total() const { return last_ - start_; }

 private:
  Clock::time_point start_ = Clock::now();
  Clock::time_point last_ = start_;
};

class Collator;

class BatchData {
 public:
  // How an entry was stored.
  struct Stored {
    const FieldPlan* plan = nullptr;  // Null for a field that a stage added.
    Cells cells{};                    // Empty where the stacked tensor and the plan tell all.
    Blob copy{};                      // Set if the cells point here, and not into a mapping.
    bool writable = false;
    bool replaced = false;  // By a stage, with a tensor that the cells do not describe.
    std::shared_ptr<const Shape>
        described{};  // The stacked shape that they do describe, once a stage has set the field.
    std::shared_ptr<const TensorExampleVector> given{};  // By a stage, in place of a tensor.
  };

  static const BatchData& of(const Batch& batch) { return *batch.data_; }
  // Other copies of the batch stay as they are.
  static BatchData& to_change(Batch& batch);

  std::size_t index_of(std::string_view name) const;

  std::shared_ptr<const Collator> collator;  // Keeps the table, the plans and the pool alive.
  Pins pins;
  std::vector<std::int64_t> rows;
  Positions positions;
  std::int64_t epoch = 0;
  std::uint64_t seed = 0;
  std::vector<Batch::Entry> entries;
  std::vector<Stored> stored;  // One for each entry.
  Blob notes;                  // What the built-in stages pass on to later ones.
};

}  // namespace stoker
