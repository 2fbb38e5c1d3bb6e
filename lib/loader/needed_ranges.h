#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "lib/loader/collator.h"
#include "lib/loader/read_units.h"

namespace stoker {

// The mapped bytes of some rows, in the order of their addresses, with neighbours merged.
struct NeededRanges {
  Ranges copied;  // Plain values that the batch copies, and so may take from anywhere.
  Ranges others;
  Pins pins;
};

// Those of a unit. Where a row cannot be located they stop short: the error surfaces at the step that needs it.
// Whenever they come to more than `most_pins`, they go to `spill` and start afresh.
// It calls `poll` every few hundred rows.
NeededRanges needed_ranges(const Collator& collator, const ReadUnits& units, std::int64_t unit, std::size_t most_pins,
                           const std::function<void(const NeededRanges&)>& spill, const std::function<void()>& poll);

}  // namespace stoker
