#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "lib/dataset/table.h"
#include "lib/loader/batch_data.h"
#include "lib/loader/buffer_pool.h"
#include "lib/loader/direct_pages.h"
#include "lib/loader/field_plan.h"

namespace stoker {

// Turns rows of a table into the fields of a batch. Safe to use from any thread.
class Collator {
 public:
  using Copies = std::vector<std::shared_ptr<const DirectPages>>;

  // The fields in `left_to_stages` stay views, unless the options say how to stack them.
  // The pool keeps buffers for `idle_batches`.
  Collator(std::shared_ptr<const Table> table, const CollateOptions& options,
           const std::vector<std::string>& left_to_stages, std::size_t idle_batches);

  const Table& table() const { return *table_; }
  const BufferPool& pool() const { return pool_; }
  const BufferPool& pool_of(const FieldPlan& plan) const {
    return field_pools_.empty() ? pool_ : field_pools_[&plan - plans_.data()];
  }
  // For reads past the cache. Among those of batches, their buffers would be dropped before their next turn.
  const BufferPool& reading_pool() const { return reading_pool_; }
  // Frees the idle buffers, and from now on each that comes back.
  void close_pools() const;
  // All the fields, in groups that are located together.
  const std::vector<std::vector<std::size_t>>& field_groups() const { return field_groups_; }

  // What stacking a batch's rows reads first, if that is a list.
  IndexedArray row_list() const;

  // Whether a batch gets the field's values in memory of its own.
  bool copies(std::size_t field) const { return actions_[field] != Action::view; }
  // Whether batches like this one take one copy for each field, unless they cross a shard's end.
  bool copies_as_run(std::span<const std::int64_t> rows) const;

  // Fills in the fields of the batch's rows. `warm` says that a pass is under way, and has found its data in memory.
  // What it copies, it takes from `read_ahead` if it is there.
  void collate(BatchData& batch, bool warm, const Copies& read_ahead, Stopwatch& stopwatch, BatchCosts& costs) const;

 private:
  enum class Action : std::uint8_t { view, copy, stack, gather };  // The last stacks too, where it finds no arrays.

  // The rows that a batch has in one list, kept for its next field.
  struct Listed {
    const RowList* list = nullptr;
    std::vector<std::int64_t> rows;
  };

  Table::Route route_of(std::size_t field) const {
    return actions_[field] == Action::gather ? table_->route(field) : Table::Route();
  }
  void copy_run(std::size_t field, const Copies& read_ahead, BatchData& batch) const;
  void gather_field(std::size_t field, Listed& listed, BatchData& batch) const;
  void locate_and_collate(std::span<const std::size_t> fields, BatchData& batch, bool warm, const Copies& read_ahead,
                          Stopwatch& stopwatch, BatchCosts& costs) const;
  std::uint64_t collate_field(std::size_t field, Cells& cells, BatchData& batch) const;

  std::shared_ptr<const Table> table_;
  std::vector<FieldPlan> plans_;
  std::vector<Action> actions_;
  std::vector<std::vector<std::size_t>> field_groups_;
  BufferPool pool_;
  BufferPool reading_pool_{0};
  std::deque<BufferPool> field_pools_;  // Only for a wide table.
};

}  // namespace stoker
