#include <algorithm>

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
        shards_(manifest_.shards.size(), [this, folder, checksums](std::size_t ordinal) {
          return std::make_unique<Shard>(folder, manifest_, ordinal, boundaries_.start(ordinal), checksums);
        }) {}

  void locate(std::span<const std::int64_t> rows, std::span<const std::size_t> fields, std::span<Cells> out,
              Pins& pins) const override {
    if (manifest_.shards.size() == 1) {
      const Shard* shard = &shards_.get(0, pins);
      return locate(rows.size(), fields, out, [&](std::size_t i) { return Place{shard, rows[i]}; });
    }
    thread_local std::vector<Place> scratch;
    scratch.resize(rows.size());
    Place* places = scratch.data();
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::size_t ordinal = boundaries_.find(rows[i]);
      places[i] = {&shards_.get(ordinal, pins), rows[i] - boundaries_.start(ordinal)};
    }
    locate(rows.size(), fields, out, [places](std::size_t i) { return places[i]; });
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
  struct Place {
    const Shard* shard;
    std::int64_t row;
  };

  template <typename PlaceOf>
  void locate(std::size_t rows, std::span<const std::size_t> fields, std::span<Cells> out, PlaceOf place_of) const {
    for (std::size_t f = 0; f < fields.size(); ++f) {
      const std::size_t field = fields[f];
      out[f].reset(schema()[field], rows);
      Cell* cells = out[f].cells.data();
      std::int64_t* dims = out[f].dims.empty() ? nullptr : out[f].dims.data();
      const std::size_t rank = dims == nullptr ? 0 : schema()[field].shape.rank();
      bool settled = true;
      for (std::size_t i = 0; i < rows; ++i, dims += rank) {
        const Place place = place_of(i);
        const ShardColumn* column = place.shard->column(field);
        cells[i] = column != nullptr ? column->locate(place.row, dims) : Cell{};
        settled &= cells[i].source == nullptr;
      }
      out[f].settled = settled;
    }
  }

  Manifest manifest_;
  Boundaries boundaries_;
  ShardCache shards_;
};

}  // namespace

Dataset Dataset::open(const std::filesystem::path& path, const OpenOptions& options) {
  const std::filesystem::path folder = absolute_folder(path);
  Dataset all(std::make_shared<StoredTable>(folder, Manifest::read(folder), options.checksums));
  try {
    return options.fields.empty() ? all : all.select(options.fields);
  } catch (const Error& error) {
    fail(error.code(), folder, ": ", error.what());
  }
}

}  // namespace stoker
