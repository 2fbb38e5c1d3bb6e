#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lib/order/block_order.h"
#include "lib/order/mixed_order.h"
#include "lib/order/schedule.h"
#include "lib/order/token_plan.h"
#include "stoker/loader.h"

namespace stoker {

struct Place {
  std::int64_t epoch = 0;
  std::int64_t position = 0;
};

// The steps that one rank takes from some place to the end of its epoch. Safe to use from any thread.
struct PassPlan {
  // Fills `rows`, and returns their positions. It prefetches the rows' entries in `next`.
  Positions rows_of(std::int64_t step, std::vector<std::int64_t>& rows, IndexedArray next = {}) const;

  std::int64_t epoch;
  Sharing sharing;
  Schedule schedule;
  std::shared_ptr<const Sequence> sequence;
  std::shared_ptr<const TokenPlan> token_plan;
};

// The order that a loader's options give its data, and the saved state that pins it.
class Ordering {
 public:
  // `dataset` is the mixture's sources end to end, if there is a mixture. The options must be resolved.
  Ordering(Dataset dataset, std::optional<Mixture> mixture, const LoaderOptions& options);

  std::int64_t epoch_size() const { return epoch_size_; }
  std::shared_ptr<const PassPlan> plan(Place from) const;

  LoaderState save(Place place) const;
  // Throws unless the state is of this data and this order.
  Place load(const LoaderState& state);

 private:
  void read_lengths(const LoaderOptions& options);
  std::shared_ptr<const Sequence> make_sequence(MixedOrder::Start start) const;
  std::shared_ptr<const TokenPlan> token_plan(std::int64_t epoch) const;
  std::vector<Dataset> sources() const;
  std::map<std::string, LoaderState::Value> identity() const;

  Dataset dataset_;
  std::optional<Mixture> mixture_;
  Shuffle shuffle_;
  std::uint64_t seed_;
  std::int64_t batch_size_;
  Sharing sharing_;
  std::int64_t epoch_size_;
  std::string row_weights_;  // A hash, or empty.
  std::optional<TokenBudget> token_budget_;
  std::int64_t pad_multiple_;
  std::vector<std::int64_t> padded_lengths_;
  std::vector<BlockShape> block_shapes_;  // One for each source.
  std::shared_ptr<const Sequence> sequence_;
  // These two are made when first needed.
  mutable std::string fingerprint_;
  mutable std::optional<TokenPlan::Spread> batch_spread_;
};

}  // namespace stoker
