#include "datasets/tfrecord/tfrecord.h"

#include <optional>
#include <utility>

#include "datasets/format/context.h"
#include "datasets/format/records.h"
#include "datasets/io/decompress.h"
#include "datasets/io/file.h"
#include "datasets/nesting/nesting.h"
#include "datasets/tfrecord/features.h"
#include "datasets/tfrecord/framing.h"
#include "stoker/interrupt.h"

namespace stoker {
namespace {

using tfrecord::FeatureTypes;

// A record's length may look like a compressor's header, so that comes first.
std::unique_ptr<Stream> open_records(const std::filesystem::path& path) {
  std::unique_ptr<Stream> stream = open_file(path);
  return tfrecord::starts_with_record(stream->peek(12)) ? std::move(stream) : decompressed(std::move(stream));
}

struct Plan {
  FeatureTypes types;
  SourceOptions options;
};

class RecordSource final : public Source {
 public:
  RecordSource(const std::filesystem::path& path, std::shared_ptr<const Plan> plan)
      : stream_(open_records(path)), plan_(std::move(plan)) {}

  std::optional<Chunk> next() override {
    Records records;
    const std::int64_t first = number_;
    const auto read = [&] {
      for (; !records.full() && tfrecord::read_record(*stream_, records.buffer()); ++number_) records.end_record();
    };
    in_context(read, "record ", number_);
    return chunk_of(std::move(records), stream_->progress(), [plan = plan_, first](const Records& all) {
      RowBuilder rows;
      tfrecord::ExampleFlattener flattener(plan->types, plan->options, rows);
      all.for_each("record ", first, [&](auto record) { flattener.add(tfrecord::checked_data(record)); });
      return rows.finish();
    });
  }

  std::map<std::string, Metadata> field_metadata() const override {
    std::map<std::string, Metadata> all;
    for (const auto& [name, type] : plan_->types) {
      if (type.is_list) all[name].emplace(kFeatureListKey, "true");
      if (type.width == tfrecord::Width::jagged) all[name].emplace(kNestedPathKey, encode_path({{name, 2}}));
    }
    return all;
  }

 private:
  std::unique_ptr<Stream> stream_;
  std::shared_ptr<const Plan> plan_;
  std::int64_t number_ = 0;
};

Opener survey_records(std::span<const std::filesystem::path> files, const SourceOptions& options, Survey survey) {
  const auto plan = std::make_shared<Plan>(Plan{{}, options});
  survey_files(files, survey, [&](const std::filesystem::path& path, std::int64_t& budget) {
    const std::unique_ptr<Stream> stream = open_records(path);
    tfrecord::Example example;
    std::int64_t number = 0;
    const auto look = [&] {
      for (ByteBuffer record; budget > 0 && tfrecord::read_record(*stream, record); record.truncate(0), ++number) {
        if (number % 256 == 0) poll_interrupt();
        tfrecord::parse_example(tfrecord::checked_data(record.bytes()), example);
        tfrecord::observe(example, options, plan->types);
        budget -= std::ssize(record.bytes());
      }
    };
    in_context(look, "record ", number);
  });
  return [plan](const std::filesystem::path& path, const SourceOptions&) {
    return std::make_unique<RecordSource>(path, plan);
  };
}

}  // namespace

Format tfrecord_format() {
  return {
      .name = "tfrecord",
      .extensions = {".tfrecord", ".tfrecords", ".tfrec", ".record"},
      .starts_like = tfrecord::starts_with_record,
      .survey = survey_records,
      .sink = write_tfrecord,
  };
}

}  // namespace stoker
