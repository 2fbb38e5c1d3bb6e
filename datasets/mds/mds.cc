#include "datasets/mds/mds.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "datasets/format/context.h"
#include "datasets/io/listing.h"
#include "datasets/json/json.h"
#include "datasets/mds/encodings.h"
#include "datasets/mds/shard.h"
#include "stoker/interrupt.h"

namespace stoker {
namespace {

using mds::ColumnSpec;
using Bytes = std::span<const std::byte>;

bool is_json(const ColumnSpec& column) { return column.encoding == "json"; }

// Calls visit(index, value) for each column of each sample, and end_sample() after each.
template <typename Visit, typename End>
void for_each_value(const Records& samples, std::int64_t first, const std::vector<ColumnSpec>& columns, Visit visit,
                    End end_sample) {
  std::vector<Bytes> values;
  samples.for_each("sample ", first, [&](Bytes sample) {
    mds::split_sample(sample, columns, values);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      in_context([&] { visit(i, values[i]); }, "field ", Quoted{columns[i].name});
    }
    end_sample();
  });
}

// How to decode one shard's samples.
struct Plan {
  std::vector<ColumnSpec> columns;
  std::vector<bool> wanted{};
  std::vector<mds::Decoder> decoders{};  // Empty for JSON.
  json::Types types{};

  Columns decode(const Records& samples, std::int64_t first) const {
    RowBuilder rows;
    json::Flattener flattener(types, rows);
    const auto add = [&](std::size_t i, Bytes value) {
      if (wanted[i] && !decoders[i]) return flattener.add(columns[i].name, as_text(value));
      const std::size_t field = rows.field(columns[i].name);
      if (wanted[i]) decoders[i](value, field, rows);
    };
    for_each_value(samples, first, columns, add, [&] { rows.end_row(); });
    return rows.finish();
  }
};

class ShardSource final : public Source {
 public:
  ShardSource(const std::filesystem::path& path, const SourceOptions& options, json::Types types)
      : reader_(path), plan_(std::make_shared<Plan>(Plan{.columns = reader_.columns(), .types = std::move(types)})) {
    for (const ColumnSpec& column : plan_->columns) {
      if (column.name.empty()) fail(ErrorCode::corrupt, "a column has no name");
      plan_->wanted.push_back(is_wanted(options, column.name));
      const auto find = [&] {
        return plan_->wanted.back() && !is_json(column) ? mds::decoder_of(column.encoding) : nullptr;
      };
      plan_->decoders.push_back(in_context(find, "field ", Quoted{column.name}));
    }
  }

  std::optional<Chunk> next() override {
    const std::int64_t first = reader_.position();
    Records samples = reader_.next();
    return chunk_of(std::move(samples), reader_.progress(),
                    [plan = plan_, first](const Records& all) { return plan->decode(all, first); });
  }

  std::map<std::string, Metadata> field_metadata() const override { return json::field_metadata(plan_->types); }

 private:
  mds::ShardReader reader_;
  std::shared_ptr<Plan> plan_;
};

Opener survey_shards(std::span<const std::filesystem::path> files, const SourceOptions& options, Survey survey) {
  json::Surveyor surveyor(options);
  survey_files(files, survey, [&](const std::filesystem::path& path, std::int64_t& budget) {
    mds::ShardReader reader(path);
    const std::vector<ColumnSpec>& columns = reader.columns();
    const auto is_surveyed = [&](const ColumnSpec& column) {
      return is_json(column) && is_wanted(options, column.name);
    };
    const auto observe = [&](std::size_t i, Bytes value) {
      if (is_surveyed(columns[i])) surveyor.observe(columns[i].name, as_text(value));
    };
    if (std::ranges::none_of(columns, is_surveyed)) {
      budget -= kChunkBytes;
      return;
    }
    for (std::int64_t first = 0; budget > 0; first = reader.position(), poll_interrupt()) {
      Records samples = reader.next();
      if (samples.size() == 0) break;
      for_each_value(samples, first, columns, observe, [] {});
      budget -= std::ssize(samples.buffer().bytes());
    }
  });
  return [types = in_context([&] { return surveyor.finish(); }, files.front())](const std::filesystem::path& path,
                                                                                const SourceOptions& own) {
    return std::make_unique<ShardSource>(path, own, types);
  };
}

// The index stands for its folder, and a compressed shard for the plain copy that a reader has left beside it.
std::filesystem::path owner_of(const std::filesystem::path& path) {
  std::filesystem::path folder = path.has_parent_path() ? path.parent_path() : ".";
  if (path.filename() == mds::kIndexFile && mds::has_index(folder)) return folder;
  const std::filesystem::path plain = std::filesystem::path(path).replace_extension();
  return plain.extension() == ".mds" && is_file(plain) ? plain : "";
}

}  // namespace

Format mds_format() {
  return {
      .name = "mds",
      .extensions = {".mds", ".mds.br", ".mds.snappy"},
      .reads_folders = true,
      .recognizes = mds::has_index,
      .belongs_to = owner_of,
      .parts = mds::list_shards,
      .survey = survey_shards,
  };
}

}  // namespace stoker
