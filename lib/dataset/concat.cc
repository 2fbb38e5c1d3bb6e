#include <algorithm>
#include <atomic>
#include <functional>
#include <numeric>
#include <ranges>

#include "lib/dataset/merged_list.h"
#include "lib/dataset/table.h"
#include "lib/storage/boundaries.h"
#include "lib/storage/digest.h"
#include "lib/storage/field_union.h"
#include "lib/tensor/message.h"
#include "stoker/dataset.h"
#include "stoker/limits.h"

namespace stoker {
namespace {

struct Part {
  std::shared_ptr<const Table> table;
  std::vector<std::size_t> fields;  // Its index for each field of the whole.
};

bool holds(const Metadata& metadata, const Metadata::value_type& entry) {
  const auto found = metadata.find(entry.first);
  return found != metadata.end() && found->second == entry.second;
}

class ConcatTable final : public Table {
 public:
  ConcatTable(Schema schema, Metadata metadata, std::vector<Part> parts, Boundaries boundaries)
      : Table(boundaries.total(), std::move(schema), std::move(metadata)),
        parts_(std::move(parts)),
        boundaries_(std::move(boundaries)),
        listed_(this->schema().size()),
        whole_digests_(this->schema().size()),
        mean_bytes_(this->schema().size()),
        has_slots_(this->schema().size(), true) {
    for (const Part& part : parts_) {
      join_depth_ = std::max(join_depth_, part.table->join_depth() + 1);
      for (std::size_t field = 0; field < mean_bytes_.size(); ++field) {
        mean_bytes_[field] += part.table->mean_bytes(part.fields[field]) * static_cast<double>(part.table->size());
        if (!part.table->has_slots(part.fields[field])) has_slots_[field] = false;
      }
    }
    for (double& bytes : mean_bytes_) bytes /= static_cast<double>(std::max<std::int64_t>(size(), 1));
  }

  void locate_each(std::span<const std::int64_t> rows, std::span<const std::size_t> fields, std::span<Cells> out,
                   Pins& pins) const override {
    // Asking a part costs as much as finding this many values one by one.
    constexpr std::size_t kValuesForPart = 16;
    const bool are_few = rows.size() * fields.size() < kValuesForPart * parts_.size();
    if (are_few && std::ranges::all_of(fields, [&](std::size_t field) { return has_slots(field); })) {
      locate_by_row(rows, fields, out, pins);
    } else {
      locate_by_part(rows, fields, out, pins);
    }
  }

  bool has_slots(std::size_t field) const override { return has_slots_[field]; }
  Slot slot(std::int64_t row, std::size_t field, Pins& pins) const override {
    const std::size_t p = boundaries_.find(row);
    return parts_[p].table->slot(row - boundaries_.start(p), parts_[p].fields[field], pins);
  }

  Cell locate_run(std::int64_t first, std::int64_t count, std::size_t field, Pins& pins) const override {
    const std::size_t p = boundaries_.find(first);
    if (first + count > boundaries_.start(p + 1)) return {};
    return parts_[p].table->locate_run(first - boundaries_.start(p), count, parts_[p].fields[field], pins);
  }

  Runs find_runs(std::size_t field) const override {
    const auto own_arrays = [](const Table& table, std::size_t theirs) { return Route{nullptr, table.arrays(theirs)}; };
    return runs_of(routes_of_parts(field, own_arrays));
  }

  Route route(std::size_t field) const override {
    if (const RowArrays* known = listed_[field].get()) return {merged_.made(), known};
    if (const RowArrays* own = arrays(field)) return {nullptr, own};
    if (!schema()[field].shape.is_fixed() || size() > MergedList::kMostRows) return {};
    const std::vector<Route> theirs = routes_of_parts(field, std::mem_fn(&Table::route));
    if (theirs.empty()) return {};
    const MergedList::Lists lists(std::from_range, theirs | std::views::transform(&Route::list));
    const RowList* list = merged_.get(lists, size(), [&] { return rows_along(theirs); });
    return list != nullptr ? Route{list, listed_[field].keep(runs_of(theirs), schema()[field])} : Route();
  }

  std::vector<Origin> origins(std::size_t field) const override {
    std::vector<Origin> all;
    all.reserve(parts_.size());
    for (const Part& part : parts_) all.emplace_back(part.table.get(), part.fields[field]);
    return all;
  }

  std::uint64_t digest(std::size_t field, std::int64_t rows) const override {
    std::uint64_t digest = rows == size() ? whole_digests_[field].load() : 0;
    if (digest != 0) return digest;
    for (std::size_t p = 0; p < parts_.size() && boundaries_.start(p) < rows; ++p) {
      const std::int64_t count = std::min(boundaries_.start(p + 1), rows) - boundaries_.start(p);
      digest = join_digests(digest, boundaries_.start(p), parts_[p].table->digest(parts_[p].fields[field], count));
    }
    if (rows == size()) whole_digests_[field] = digest;
    return digest;
  }

  int join_depth() const override { return join_depth_; }
  double mean_bytes(std::size_t field) const override { return mean_bytes_[field]; }

 private:
  void locate_by_row(std::span<const std::int64_t> rows, std::span<const std::size_t> fields, std::span<Cells> out,
                     Pins& pins) const {
    std::vector<Slot> slots(rows.size());
    for (std::size_t f = 0; f < fields.size(); ++f) {
      std::ranges::transform(rows, slots.begin(), [&](std::int64_t row) { return slot(row, fields[f], pins); });
      locate_slots(schema()[fields[f]], rows.size(), [&](std::size_t i) { return slots[i]; }, out[f]);
    }
  }

  void locate_by_part(std::span<const std::int64_t> rows, std::span<const std::size_t> fields, std::span<Cells> out,
                      Pins& pins) const {
    // A counting sort by part, so that each is asked once.
    std::vector<std::size_t> ends(parts_.size());
    for (const std::int64_t row : rows) ++ends[boundaries_.find(row)];
    std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), std::size_t{0});
    std::vector<std::int64_t> their_rows(rows.size());
    std::vector<std::size_t> places(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::size_t part = boundaries_.find(rows[i]);
      const std::size_t sorted = ends[part]++;
      their_rows[sorted] = rows[i] - boundaries_.start(part);
      places[sorted] = i;
    }

    for (std::size_t f = 0; f < fields.size(); ++f) out[f].reset(schema()[fields[f]], rows.size());
    std::vector<std::size_t> their_fields(fields.size());
    std::vector<Cells> found(fields.size());
    for (std::size_t f = 0; f < fields.size(); ++f) found[f].for_planning = out[f].for_planning;
    for (std::size_t p = 0, first = 0; p < parts_.size(); first = ends[p++]) {
      if (ends[p] == first) continue;
      const Part& part = parts_[p];
      std::ranges::transform(fields, their_fields.begin(), [&](std::size_t field) { return part.fields[field]; });
      part.table->locate(std::span(their_rows).subspan(first, ends[p] - first), their_fields, found, pins);
      for (std::size_t f = 0; f < fields.size(); ++f) {
        scatter(part.table->schema()[their_fields[f]], found[f], &places[first], out[f]);
      }
    }
  }

  // One for each part, or none unless all that have rows have arrays.
  std::vector<Route> routes_of_parts(std::size_t field, const auto& route_of) const {
    // Neither repeating a dataset nor joining one part at a time may take much memory.
    constexpr std::size_t kMostRuns = 1 << 16;
    constexpr int kDeepest = 4;
    if (join_depth_ > kDeepest) return {};
    std::vector<Route> routes;
    std::size_t runs = 0;
    for (const Part& part : parts_) {
      const Route route = route_of(*part.table, part.fields[field]);
      runs += route.arrays != nullptr ? route.arrays->runs().size() : 0;
      if ((route.arrays == nullptr && part.table->size() > 0) || runs > kMostRuns) return {};
      routes.push_back(route);
    }
    return routes;
  }

  static Runs runs_of(const std::vector<Route>& routes) {
    Runs runs;
    for (const Route& route : routes) {
      if (route.arrays != nullptr) runs.append_range(route.arrays->runs());
    }
    return runs;
  }

  // Where each row lies in the runs of the parts' routes.
  std::vector<std::int64_t> rows_along(const std::vector<Route>& routes) const {
    std::vector<std::int64_t> rows(size());
    std::int64_t before = 0;
    for (std::size_t p = 0; p < parts_.size(); ++p) {
      const std::span some = std::span(rows).subspan(boundaries_.start(p), parts_[p].table->size());
      std::ranges::iota(some, 0);
      if (routes[p].list != nullptr) routes[p].list->look_up(some, some);
      for (std::int64_t& row : some) row += before;
      before += routes[p].arrays != nullptr ? routes[p].arrays->size() : 0;
    }
    return rows;
  }

  static void scatter(const Field& field, const Cells& from, const std::size_t* places, Cells& to) {
    for (std::size_t i = 0; i < from.cells.size(); ++i) to.cells[places[i]] = from.cells[i];
    for (std::size_t i = 0; i < from.cells.size() && !to.dims.empty(); ++i) {
      std::ranges::copy(from.dims_of(field, i), &to.dims[places[i] * field.shape.rank()]);
    }
    to.settled = to.settled && from.settled;
  }

  std::vector<Part> parts_;
  Boundaries boundaries_;
  int join_depth_ = 0;
  MergedList merged_;
  std::vector<KeptArrays> listed_;  // What that list points into, for each field.
  // These are kept, since a table that is repeated at several levels would be asked exponentially often.
  mutable std::vector<std::atomic<std::uint64_t>> whole_digests_;  // 0 until known.
  std::vector<double> mean_bytes_;
  std::vector<bool> has_slots_;
};

}  // namespace

Dataset Dataset::concat(const std::vector<Dataset>& parts) {
  if (parts.empty()) fail(ErrorCode::invalid_argument, "there are no datasets to join");
  Schema schema = parts[0].schema();
  Metadata metadata;
  std::vector<Part> joined;
  std::vector<std::int64_t> sizes;
  for (const Dataset& dataset : parts) {
    const Schema& theirs = dataset.schema();
    const auto matches = [&](const Field& field) {
      return theirs.find(field.name) && same_kind(field, theirs.at(field.name));
    };
    if (theirs.size() != schema.size() || !std::ranges::all_of(schema, matches)) {
      fail(ErrorCode::mismatch, "the schemas do not match: dataset ", joined.size(), " has ", theirs,
           ", but dataset 0 has ", parts[0].schema(), ". Select the fields that they share.");
    }
    Part part{dataset.table(), {}};
    for (std::size_t i = 0; i < schema.size(); ++i) {
      Field field = schema[i];
      part.fields.push_back(theirs.index_of(field.name));
      const Field& other = theirs[part.fields.back()];
      widen(field, other);
      std::erase_if(field.metadata, [&](const auto& entry) { return !holds(other.metadata, entry); });
      schema.put(std::move(field));
    }
    metadata.insert(dataset.metadata().begin(), dataset.metadata().end());
    joined.push_back(std::move(part));
    sizes.push_back(dataset.size());
  }
  // A value that another part contradicts, such as the names of classes, would be untrue of that part's rows.
  for (const Dataset& dataset : parts) {
    for (const auto& entry : dataset.metadata()) {
      if (!holds(metadata, entry)) metadata.erase(entry.first);
    }
  }
  Boundaries boundaries(std::move(sizes));
  if (boundaries.total() > kMaxRows) fail(ErrorCode::limit, "a dataset may have at most ", kMaxRows, " rows");
  return Dataset(
      std::make_shared<ConcatTable>(std::move(schema), std::move(metadata), std::move(joined), std::move(boundaries)));
}

}  // namespace stoker
