#pragma once

#include <cstdint>
#include <memory>

#include "lib/loader/collator.h"
#include "lib/loader/ordering.h"
#include "lib/loader/prefetcher.h"
#include "stoker/loader_costs.h"

namespace stoker {

// The path of one batch: positions to rows, rows to fields, then the stages.
Prefetcher::Make batch_maker(std::shared_ptr<const Collator> collator, std::shared_ptr<const PassPlan> plan,
                             std::int64_t first_step, const LoaderOptions& options, double machine_share);

std::shared_ptr<const Collator> make_collator(const Dataset& dataset, const LoaderOptions& options);

void add_costs(const MadeBatch& made, LoaderCosts& total);

}  // namespace stoker
