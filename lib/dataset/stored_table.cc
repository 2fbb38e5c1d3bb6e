#include <algorithm>
#include <atomic>

#include "lib/dataset/slot.h"
#include "lib/dataset/snapshot.h"
#include "lib/dataset/table.h"
#include "lib/storage/boundaries.h"
#include "lib/storage/digest.h"
#include "lib/storage/file.h"
#include "lib/storage/shard_cache.h"
#include "lib/tensor/message.h"
#include "stoker/dataset.h"

namespace stoker {
namespace {

std::vector<std::int64_t> shard_sizes(const Manifest& manifest) {
  std::vector<std::int64_t> sizes;
  sizes.reserve(manifest.shards.size());
  for (const ShardEntry& shard : manifest.shards) sizes.push_back(shard.rows);
  return sizes;
}

// A dataset's folder, as its manifest described it when it was opened.
class StoredTable final : public Table {
 public:
  StoredTable(const std::filesystem::path& folder, Manifest manifest, bool checksums)
      : Table(manifest.rows, manifest.schema, std::move(manifest.metadata)),
        manifest_(std::move(manifest)),
        boundaries_(shard_sizes(manifest_)),
        shards_(manifest_.shards.size(),
                [this, folder, checksums](std::size_t ordinal) {
                  return std::make_unique<Shard>(folder, manifest_, ordinal, boundaries_.start(ordinal), checksums);
                }),
        shards_with_arrays_(schema().size()) {}

  void locate_each(std::span<const std::int64_t> rows, std::span<const std::size_t> fields, std::span<Cells> out,
                   Pins& pins) const override {
    thread_local std::vector<ShardRow> found;
    found.resize(rows.size());
    std::ranges::transform(rows, found.begin(), [&](std::int64_t row) { return find(row, pins); });
    for (std::size_t f = 0; f < fields.size(); ++f) {
      const auto slot_of = [first = found.data(), field = fields[f]](std::size_t i) { return first[i].slot(field); };
      locate_slots(schema()[fields[f]], rows.size(), slot_of, out[f]);
    }
  }

  bool has_slots(std::size_t /*field*/) const override { return true; }
  Slot slot(std::int64_t row, std::size_t field, Pins& pins) const override { return find(row, pins).slot(field); }

  Cell locate_run(std::int64_t first, std::int64_t count, std::size_t field, Pins& pins) const override {
    const std::size_t ordinal = boundaries_.find(first);
    if (first + count > boundaries_.start(ordinal + 1)) return {};
    const ShardColumn* column = shards_.get(ordinal, pins).column(field);
    return column != nullptr ? column->locate_run(first - boundaries_.start(ordinal), count) : Cell{};
  }

  Runs find_runs(std::size_t field) const override {
    const std::size_t shards = manifest_.shards.size();
    const std::size_t known = shards_with_arrays_[field];
    std::size_t ready = known;
    while (ready < shards && checked_array(ready, field) != nullptr) ++ready;
    if (ready > known) shards_with_arrays_[field] = ready;
    Runs runs;
    for (std::size_t ordinal = 0; ready == shards && ordinal < shards; ++ordinal) {
      const auto stride = static_cast<std::int64_t>(byte_size(schema()[field].dtype, schema()[field].shape));
      runs.push_back({manifest_.shards[ordinal].rows, checked_array(ordinal, field), stride});
    }
    return runs;
  }

  Footprint own_footprint(std::size_t field) const override {
    const Manifest::FieldTotals& totals = manifest_.totals[field];
    return {static_cast<double>(totals.value_bytes), static_cast<double>(totals.stored_bytes)};
  }

  std::uint64_t digest(std::size_t field, std::int64_t rows) const override {
    if (rows == 0) return 0;
    const auto commit = std::ranges::lower_bound(manifest_.commits, rows, {}, &Manifest::Commit::rows);
    // The first commit that holds these rows, so that later appends do not matter.
    const Manifest::Commit& holder = commit != manifest_.commits.end() ? *commit : manifest_.commits.back();
    const std::uint64_t whole = field < holder.digests.size() ? holder.digests[field] : 0;
    return holder.rows == rows ? whole : derive_digest(whole, message("first ", rows));
  }

  double mean_bytes(std::size_t field) const override {
    return static_cast<double>(manifest_.totals[field].value_bytes) /
           static_cast<double>(std::max<std::int64_t>(size(), 1));
  }

 private:
  struct ShardRow {
    Slot slot(std::size_t field) const { return {shard->column(field), row}; }

    const Shard* shard;
    std::int64_t row;
  };

  const std::byte* checked_array(std::size_t ordinal, std::size_t field) const {
    const Shard* shard = shards_.resident(ordinal);
    const ShardColumn* column = shard != nullptr ? shard->column(field) : nullptr;
    return column != nullptr ? column->checked_array() : nullptr;
  }

  ShardRow find(std::int64_t row, Pins& pins) const {
    const std::size_t ordinal = boundaries_.find(row);
    return {&shards_.get(ordinal, pins), row - boundaries_.start(ordinal)};
  }

  Manifest manifest_;
  Boundaries boundaries_;
  ShardCache shards_;
  mutable std::vector<std::atomic<std::size_t>> shards_with_arrays_;  // From the first on, for each field.
};

Dataset open_as(const std::filesystem::path& folder, Manifest manifest, const OpenOptions& options) {
  Dataset all(std::make_shared<StoredTable>(folder, std::move(manifest), options.checksums));
  try {
    return options.fields.empty() ? all : all.select(options.fields);
  } catch (const Error& error) {
    fail(error.code(), folder, ": ", error.what());
  }
}

}  // namespace

Dataset Dataset::open(const std::filesystem::path& path, const OpenOptions& options) {
  const std::filesystem::path folder = absolute_folder(path);
  return open_as(folder, Manifest::read(folder), options);
}

Snapshot open_snapshot(const std::filesystem::path& path, const OpenOptions& options, std::string_view earlier) {
  const std::filesystem::path folder = absolute_folder(path);
  Manifest manifest = Manifest::read(folder);
  if (!earlier.empty() && !manifest.is_lone_shard) {
    Manifest then = Manifest::parse(folder, earlier);
    if (std::ranges::starts_with(manifest.shards, then.shards)) manifest = std::move(then);
  }
  std::string bytes = manifest.encode(folder);
  return {open_as(folder, std::move(manifest), options), std::move(bytes)};
}

}  // namespace stoker
