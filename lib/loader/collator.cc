#include "lib/loader/collator.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "lib/loader/stacking.h"
#include "lib/order/sequence.h"
#include "lib/tensor/gather.h"
#include "stoker/error.h"

namespace stoker {
namespace {

// Few enough that their cells stay in the cache until they are used.
constexpr std::size_t kGroupSize = 8;
// The heap would hand a wide batch's many small buffers back to the kernel, and fault them in again. One pool for all
// of them would be slow to search.
constexpr std::size_t kLeastFieldsOfWide = 32;
constexpr std::size_t kSmallestPooledOfWide = 1 << 10;

bool is_run(std::span<const std::int64_t> rows) { return rows.size() > 1 && are_consecutive(rows); }

}  // namespace

Collator::Collator(std::shared_ptr<const Table> table, const CollateOptions& options,
                   const std::vector<std::string>& left_to_stages, std::size_t idle_batches)
    : table_(std::move(table)),
      plans_(plan_fields(table_->schema(), options)),
      pool_(idle_batches * (plans_.size() + left_to_stages.size())) {
  for (const FieldPlan& plan : plans_) {
    if (actions_.size() % kGroupSize == 0) field_groups_.emplace_back();
    field_groups_.back().push_back(actions_.size());
    if (plans_.size() >= kLeastFieldsOfWide && idle_batches > 0)
      field_pools_.emplace_back(idle_batches, kSmallestPooledOfWide);

    const bool for_stage = std::ranges::contains(left_to_stages, plan.field.name);
    const bool by_options = plan.pad || plan.fill || plan.layout == FieldPlan::Layout::flat;
    if (for_stage ? !by_options : options.collate == Collate::views) {
      actions_.push_back(Action::view);
    } else if (plan.layout == FieldPlan::Layout::fixed && slices_are_rows(plan.field.dtype, plan.field.shape)) {
      actions_.push_back(Action::gather);
    } else {
      actions_.push_back(plan.layout == FieldPlan::Layout::examples ? Action::copy : Action::stack);
    }
  }
}

void Collator::close_pools() const {
  pool_.close();
  reading_pool_.close();
  for (const BufferPool& pool : field_pools_) pool.close();
}

IndexedArray Collator::row_list() const {
  const RowList* list = plans_.empty() ? nullptr : route_of(0).list;
  return list != nullptr ? list->entries() : IndexedArray();
}

void Collator::collate(BatchData& batch, bool warm, const Copies& read_ahead, Stopwatch& stopwatch,
                       BatchCosts& costs) const try {
  batch.entries.resize(plans_.size());
  batch.stored.resize(plans_.size());
  thread_local Listed listed;
  listed.list = nullptr;
  const bool consecutive = is_run(batch.rows);
  std::uint64_t gathered = 0;
  for (std::size_t field = 0; field < plans_.size(); ++field) {
    batch.stored[field].plan = &plans_[field];
    batch.entries[field].name = plans_[field].field.name;
    if (consecutive) copy_run(field, read_ahead, batch);
    if (read_ahead.empty() && !batch.entries[field].tensor.defined()) gather_field(field, listed, batch);
    gathered += batch.entries[field].tensor.bytes().size();
  }
  if (gathered > 0) stopwatch.charge(costs.collate, gathered);
  costs.fetch.bytes += gathered;

  for (const std::vector<std::size_t>& fields : field_groups_) {
    std::array<std::size_t, kGroupSize> rest{};
    const auto is_missing = [&](std::size_t field) { return !batch.entries[field].tensor.defined(); };
    const std::span missing(rest.begin(), std::ranges::copy_if(fields, rest.begin(), is_missing).out);
    if (!missing.empty()) locate_and_collate(missing, batch, warm, read_ahead, stopwatch, costs);
  }
  if (!batch.pins.empty() && !std::ranges::contains(actions_, Action::view)) batch.pins.clear();
} catch (const DirectPages::Unsound&) {
  batch.entries.clear();
  batch.stored.clear();
  collate(batch, warm, {}, stopwatch, costs);
}

bool Collator::copies_as_run(std::span<const std::int64_t> rows) const {
  Pins pins;
  return is_run(rows) && std::ranges::all_of(std::views::iota(0UZ, plans_.size()), [&](std::size_t field) {
           return actions_[field] == Action::gather && table_->locate_run(rows[0], 1, field, pins).present();
         });
}

// Stacks the field of consecutive rows with one copy, if they lie end to end.
void Collator::copy_run(std::size_t field, const Copies& read_ahead, BatchData& batch) const try {
  if (actions_[field] != Action::gather) return;
  Pins pins;
  Cell run = table_->locate_run(batch.rows[0], std::ssize(batch.rows), field, pins);
  if (!run.present()) return;
  for (const auto& pages : read_ahead) pages->redirect({&run, 1});
  const Field& stored = plans_[field].field;
  Tensor stacked = allocate(stored.dtype, stored.shape.stacked(std::ssize(batch.rows)), pool_of(plans_[field]));
  copy_and_check(run, stacked.mutable_bytes().data(), outgrows_cache(run.size));
  batch.entries[field].tensor = std::move(stacked);
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): taking the rows one by one names the one at fault.
}

// Stacks the field straight from its arrays, if it has some.
void Collator::gather_field(std::size_t field, Listed& listed, BatchData& batch) const {
  const Table::Route route = route_of(field);
  if (route.arrays == nullptr) return;
  if (route.list != nullptr && std::exchange(listed.list, route.list) != route.list) {
    if (field > 0) route.list->entries().prefetch(batch.rows);
    listed.rows.resize(batch.rows.size());
    route.list->look_up(batch.rows, listed.rows);
  }
  const Field& stored = plans_[field].field;
  Tensor& stacked = batch.entries[field].tensor;
  stacked = allocate(stored.dtype, stored.shape.stacked(std::ssize(batch.rows)), pool_of(plans_[field]));
  route.arrays->gather(route.list != nullptr ? listed.rows : batch.rows, stacked.mutable_bytes().data());
}

void Collator::locate_and_collate(std::span<const std::size_t> fields, BatchData& batch, bool warm,
                                  const Copies& read_ahead, Stopwatch& stopwatch, BatchCosts& costs) const {
  thread_local std::array<Cells, kGroupSize> scratch;
  const std::span<Cells> located = std::span(scratch).first(fields.size());
  table_->locate(batch.rows, fields, located, batch.pins);
  std::array<bool, kGroupSize> decodes{};
  for (std::size_t i = 0; i < fields.size(); ++i) {
    for (const auto& pages : read_ahead) {
      if (copies(fields[i])) pages->redirect(located[i].cells);
      located[i].settled = false;
    }
    decodes[i] = check_cells(located[i], copies(fields[i]), warm);
  }
  stopwatch.charge(costs.fetch, 0);

  std::uint64_t copied = 0;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (decodes[i] && copied > 0) stopwatch.charge(costs.collate, std::exchange(copied, 0));
    const std::uint64_t bytes = collate_field(fields[i], located[i], batch);
    costs.fetch.bytes += bytes;
    if (decodes[i]) {
      stopwatch.charge(costs.decode, bytes);
    } else if (copies(fields[i])) {
      copied += bytes;
    }
  }
  if (copied > 0) stopwatch.charge(costs.collate, copied);
}

// Returns the bytes that the field has in the batch.
std::uint64_t Collator::collate_field(std::size_t field, Cells& cells, BatchData& batch) const {
  const FieldPlan& plan = plans_[field];
  BatchData::Stored& stored = batch.stored[field];
  if (actions_[field] == Action::stack || actions_[field] == Action::gather) {
    batch.entries[field].tensor = stack(plan, cells, batch.rows, pool_of(plan));
    if (plan.layout != FieldPlan::Layout::fixed || plan.field.optional) stored.cells = cells;
    return batch.entries[field].tensor.bytes().size();
  }
  if (actions_[field] == Action::copy || !cells.settled) stored.copy = copy_cells(plan.field, cells, pool_of(plan));
  stored.cells = cells;
  stored.writable = actions_[field] == Action::copy;
  std::uint64_t bytes = 0;
  for (const Cell& cell : cells.cells) bytes += cell.size;
  return bytes;
}

Batch load_batch(const Dataset& dataset, std::span<const std::int64_t> rows, const CollateOptions& options) {
  dataset.table()->check_rows(rows);
  const auto batch = std::make_shared<BatchData>();
  batch->collator = std::make_shared<const Collator>(dataset.table(), options, std::vector<std::string>(), 0);
  batch->rows.assign(rows.begin(), rows.end());
  Stopwatch stopwatch;
  BatchCosts costs;
  batch->collator->collate(*batch, false, {}, stopwatch, costs);
  return Batch(batch);
}

}  // namespace stoker
