#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "stoker/batch.h"
#include "stoker/stage.h"

namespace stoker {

enum class Shuffle : std::uint8_t {
  none,
  global,  // A permutation of all rows.
  block,   // Shuffled runs of rows, mixed within a bounded window: for data far larger than memory.
};

// Batches of varying size, whose rows are of similar length.
struct TokenBudget {
  std::string field;
  // The most that a batch's rows times its longest row may come to, after `pad_multiple`.
  std::int64_t tokens = 0;
};

struct LoaderOptions {
  std::int64_t batch_size = 1;  // On each rank.
  Shuffle shuffle = Shuffle::none;
  std::uint64_t seed = 0;
  // Leaves out an epoch's last rows if they do not fill a batch on every rank.
  bool drop_last = false;

  // See CollateOptions.
  Collate collate = Collate::views;
  ByField<Number> pad{};
  ByField<std::int64_t> pad_to{};
  std::int64_t pad_multiple = 1;
  PadSide pad_side = PadSide::right;
  std::vector<std::string> flat{};
  ByField<Number> fill{};

  std::vector<Stage> stages{};

  // Counts the consumer. 0 means the usable cores, shared among the ranks on this machine.
  int threads = 0;
  // The most batches that are made ahead of the consumer. 0 means four for each thread.
  int prefetch = 0;
  std::uint64_t prefetch_bytes = std::uint64_t{1} << 30;

  // Ranks share out each step's stretch of one sequence: every row comes once an epoch, and every rank
  // takes the same number of steps. If the launcher's environment shows several ranks, set either
  // `world_size` or `distributed`, which takes both numbers from there.
  int rank = 0;
  std::optional<int> world_size{};
  bool distributed = false;
  // Lets a rank get an empty batch where an epoch's last rows are too few to go round.
  bool allow_empty = false;

  // One for each row. Rows are then drawn at random, with replacement, in proportion to them.
  std::optional<std::vector<double>> weights{};
  // The rows in an epoch of weighted sampling or of a mixture. 0 means as many as the data has.
  std::int64_t epoch_size = 0;
  // Takes the place of `batch_size`, which must be left as it is.
  std::optional<TokenBudget> token_budget{};
};

}  // namespace stoker
