#include "datasets/stoker/stoker.h"

#include <algorithm>
#include <deque>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "datasets/format/blocks.h"
#include "datasets/io/listing.h"
#include "lib/storage/manifest.h"
#include "lib/storage/preamble.h"
#include "lib/tensor/message.h"
#include "stoker/maintenance.h"

namespace stoker {
namespace {

std::deque<Slice> undamaged_rows(const std::filesystem::path& path, const Dataset& dataset,
                                 const SourceOptions& options) {
  std::vector<Damage> damages = verify(path);
  std::ranges::stable_sort(damages, {}, &Damage::first_row);
  std::deque<Slice> slices;
  std::int64_t first = 0;
  for (const Damage& damage : damages) {
    if (damage.rows == 0 || (!damage.field.empty() && !dataset.schema().find(damage.field))) continue;
    if (options.warn) {
      options.warn(
          message("left out rows ", damage.first_row, "-", damage.first_row + damage.rows - 1, ": ", damage.message));
    }
    if (damage.first_row > first) slices.push_back({first, damage.first_row - first});
    first = std::max(first, damage.first_row + damage.rows);
  }
  if (first < dataset.size()) slices.push_back({first, dataset.size() - first});
  return slices;
}

class DatasetSource final : public Source {
 public:
  DatasetSource(const std::filesystem::path& path, const SourceOptions& options) : dataset_(Dataset::open(path)) {
    std::vector<std::string> wanted;
    std::uint64_t bytes = 0;
    for (const FieldInfo& info : inspect(path).fields) {
      if (!is_wanted(options, info.field.name)) continue;
      wanted.push_back(info.field.name);
      bytes += info.bytes;
    }
    if (!wanted.empty()) dataset_ = dataset_.select(wanted);
    row_bytes_ = bytes / std::max<std::int64_t>(dataset_.size(), 1) + wanted.size() + 1;
    slices_ = options.skip_damaged ? undamaged_rows(path, dataset_, options) : std::deque{Slice{0, dataset_.size()}};
    if (slices_.empty()) slices_.emplace_back();  // An empty block still carries the fields.
  }

  std::optional<Chunk> next() override {
    if (slices_.empty()) return std::nullopt;
    Slice& rest = slices_.front();
    const std::int64_t first = rest.first;
    const std::int64_t count = std::min(rest.count, static_cast<std::int64_t>(kChunkBytes / row_bytes_ + 1));
    rest = {first + count, rest.count - count};
    if (rest.count == 0) slices_.pop_front();
    return Chunk{[dataset = dataset_, first, count] { return dataset.columns(first, count); }, count * row_bytes_,
                 share_of(first + count, dataset_.size())};
  }

  Metadata metadata() const override { return dataset_.metadata(); }

  std::map<std::string, Metadata> field_metadata() const override {
    std::map<std::string, Metadata> all;
    for (const Field& field : dataset_.schema()) all[field.name] = field.metadata;
    return all;
  }

 private:
  Dataset dataset_;
  std::uint64_t row_bytes_ = 0;
  std::deque<Slice> slices_;
};

// Shards without a manifest count too, and so does an unfinished write, so that the error says what happened.
bool is_dataset(const std::filesystem::path& path) {
  if (!is_folder(path)) return false;
  return is_file(path / kManifestName) || is_file(path / kJournalName) ||
         std::ranges::any_of(list_entries(path), [](const auto& entry) { return entry.extension() == ".shard"; });
}

}  // namespace

Format stoker_format() {
  return {
      .name = "stoker",
      .extensions = {".shard"},
      .reads_folders = true,
      .recognizes = is_dataset,
      .open = [](const std::filesystem::path& path,
                 const SourceOptions& options) { return std::make_unique<DatasetSource>(path, options); },
  };
}

}  // namespace stoker
