#include "datasets/format/format.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "datasets/format/blocks.h"
#include "datasets/format/context.h"

namespace stoker {
namespace {

constexpr std::int64_t kSampleBytes = std::int64_t{2} << 20;

class ReadySource final : public Source {
 public:
  ReadySource(Columns rows, Metadata metadata) : rows_(std::move(rows)), metadata_(std::move(metadata)) {}

  std::optional<Chunk> next() override {
    if (!rows_) return std::nullopt;
    const std::uint64_t bytes = byte_count(*rows_);
    auto decode = [rows = *std::exchange(rows_, std::nullopt)]() mutable { return std::move(rows); };
    return Chunk{std::move(decode), bytes, 1};
  }
  Metadata metadata() const override { return metadata_; }

 private:
  std::optional<Columns> rows_;
  Metadata metadata_;
};

}  // namespace

bool is_within(std::string_view name, std::string_view parent) {
  return name.starts_with(parent) && (name.size() == parent.size() || name[parent.size()] == '.');
}

bool is_wanted(const SourceOptions& options, std::string_view field) {
  return options.fields.empty() || std::ranges::any_of(options.fields, [field](const std::string& wanted) {
           return is_within(field, wanted) || is_within(wanted, field);
         });
}

void survey_files(std::span<const std::filesystem::path> files, Survey survey,
                  const std::function<void(const std::filesystem::path&, std::int64_t& budget)>& look) {
  std::int64_t budget = survey == Survey::sample ? kSampleBytes : std::numeric_limits<std::int64_t>::max();
  for (const std::filesystem::path& file : files) {
    if (budget > 0) in_context([&] { look(file, budget); }, file);
  }
}

std::unique_ptr<Source> source_of(Columns rows, Metadata metadata) {
  return std::make_unique<ReadySource>(std::move(rows), std::move(metadata));
}

}  // namespace stoker
