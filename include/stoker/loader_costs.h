#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace stoker {

struct StageCost {
  std::string name;
  double seconds = 0;       // Added up over the threads.
  std::uint64_t bytes = 0;  // What it produced.
};

// What a loader has spent on the batches that it has delivered.
struct LoaderCosts {
  std::int64_t batches = 0;
  std::int64_t rows = 0;
  int threads = 1;

  StageCost order{"order"};      // From positions to rows.
  StageCost fetch{"fetch"};      // Finding the rows, reading them in and checking them.
  StageCost decode{"decode"};    // Compressed fields, on their way into the batch.
  StageCost collate{"collate"};  // The other fields.
  std::vector<StageCost> stages;

  // The time that threads were blocked on the disk, which is part of the stages above, and what they read.
  double disk_seconds = 0;
  std::uint64_t disk_bytes = 0;

  // The consumer's time inside the iterator, waiting or building batches, and its time between batches.
  double wait_seconds = 0;
  double consumer_seconds = 0;
};

}  // namespace stoker
