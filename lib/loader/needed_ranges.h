#pragma once

#include <cstdint>

#include "lib/loader/collator.h"
#include "lib/loader/read_units.h"

namespace stoker {

// The mapped bytes of a unit's rows, in the order of their addresses, with neighbours merged.
// Where a row cannot be located they stop short: the error surfaces at the step that needs it.
struct NeededRanges {
  NeededRanges(const Collator& collator, const ReadUnits& units, std::int64_t unit);

  Ranges copied;  // Plain values that the batch copies, and so may take from anywhere.
  Ranges others;
  Pins pins;
};

}  // namespace stoker
