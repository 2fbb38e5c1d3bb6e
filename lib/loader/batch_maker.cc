#include "lib/loader/batch_maker.h"

#include <algorithm>

#include "lib/loader/lookahead.h"

namespace stoker {
namespace {

std::uint64_t stacked_bytes(const Batch& batch) {
  std::uint64_t bytes = 0;
  for (const Batch::Entry& entry : batch.entries()) bytes += entry.tensor.bytes().size();
  return bytes;
}

// Checking ahead holds up the step that starts it. In a tiny table that is a millisecond, which only the first step is
// spared. Otherwise each thread gets two steps to notice a cold cache, and in a large table it would not pay for long.
std::int64_t steps_before_checking_ahead(const Table& table, const PassPlan& plan, int threads) {
  const double bytes = table.mean_row_bytes() * static_cast<double>(table.size());
  if (bytes <= 64 << 20) return 1;
  return bytes <= 1 << 30 ? 2 * std::int64_t{threads} : plan.schedule.steps();
}

void add(const Cost& cost, double& seconds, std::uint64_t& bytes) {
  seconds += std::chrono::duration<double>(cost.time).count();
  bytes += cost.bytes;
}

void add(const Cost& cost, StageCost& total) { add(cost, total.seconds, total.bytes); }

}  // namespace

Prefetcher::Make batch_maker(std::shared_ptr<const Collator> collator, std::shared_ptr<const PassPlan> plan,
                             std::int64_t first_step, const LoaderOptions& options, double machine_share) {
  const std::int64_t warm_from = first_step + steps_before_checking_ahead(collator->table(), *plan, options.threads);
  auto lookahead = std::make_shared<Lookahead>(collator, plan, first_step, options, machine_share);
  return [collator = std::move(collator), plan = std::move(plan), lookahead = std::move(lookahead), seed = options.seed,
          stages = options.stages, warm_from](std::int64_t step, const std::function<void()>& poll) {
    Stopwatch stopwatch;
    BatchCosts costs;
    auto data = std::make_shared<BatchData>();
    data->collator = collator;
    data->epoch = plan->epoch;
    data->seed = seed;
    data->positions = plan->rows_of(step, data->rows, collator->row_list());
    stopwatch.charge(costs.order, data->rows.size() * sizeof(std::int64_t));

    const Lookahead::Fetched fetched = lookahead->before(step, poll);
    collator->collate(*data, !fetched.is_cold && step >= warm_from, fetched.copies, stopwatch, costs);
    lookahead->after(step, fetched, stopwatch.total(), costs.disk);

    MadeBatch made{Batch(std::move(data)), costs.decode.bytes + costs.collate.bytes, costs};
    for (const Stage& stage : stages) {
      stage.apply(made.batch);
      const std::uint64_t bytes = stacked_bytes(made.batch);
      stopwatch.charge(made.costs.stages.emplace_back(), bytes);
      made.bytes = std::max(made.bytes, bytes);
    }
    return made;
  };
}

std::shared_ptr<const Collator> make_collator(const Dataset& dataset, const LoaderOptions& options) {
  // A stage that names no field may use any, so the stages after it get theirs stacked.
  std::vector<std::string> left_to_stages;
  for (const Stage& stage : options.stages) {
    if (stage.stacks.empty()) break;
    left_to_stages.push_back(stage.stacks);
  }
  const CollateOptions collate{options.collate,  options.pad,  options.pad_to, options.pad_multiple,
                               options.pad_side, options.flat, options.fill};
  return std::make_shared<Collator>(dataset.table(), collate, left_to_stages, options.prefetch + 2);
}

void add_costs(const MadeBatch& made, LoaderCosts& total) {
  ++total.batches;
  total.rows += static_cast<std::int64_t>(made.costs.order.bytes / sizeof(std::int64_t));
  add(made.costs.order, total.order);
  add(made.costs.fetch, total.fetch);
  add(made.costs.decode, total.decode);
  add(made.costs.collate, total.collate);
  add(made.costs.disk, total.disk_seconds, total.disk_bytes);
  for (std::size_t i = 0; i < made.costs.stages.size(); ++i) add(made.costs.stages[i], total.stages[i]);
}

}  // namespace stoker
