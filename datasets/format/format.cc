#include "datasets/format/format.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>
#include <utility>

namespace stoker {
namespace {

constexpr std::array<std::string_view, 9> kCompressorExtensions = {".gz",   ".gzip", ".zlib", ".zz", ".zst",
                                                                   ".zstd", ".xz",   ".bz2",  ".lz4"};

// Whether `name` is `parent`, or a dotted name below it.
bool is_within(std::string_view name, std::string_view parent) {
  return name.starts_with(parent) && (name.size() == parent.size() || name[parent.size()] == '.');
}

class ReadySource final : public Source {
 public:
  ReadySource(Columns rows, Metadata metadata) : rows_(std::move(rows)), metadata_(std::move(metadata)) {}

  std::optional<Chunk> next() override {
    if (!rows_) return std::nullopt;
    std::uint64_t bytes = 0;
    for (const auto& [name, column] : *rows_) bytes += column.bytes().size();
    auto decode = [rows = *std::exchange(rows_, std::nullopt)]() mutable { return std::move(rows); };
    return Chunk{std::move(decode), bytes, 1};
  }
  Metadata metadata() const override { return metadata_; }

 private:
  std::optional<Columns> rows_;
  Metadata metadata_;
};

}  // namespace

std::string plain_name(const std::filesystem::path& path) {
  std::string name = path.filename();
  std::ranges::transform(name, name.begin(), [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; });
  for (const std::string_view extension : kCompressorExtensions) {
    if (name.ends_with(extension)) return name.substr(0, name.size() - extension.size());
  }
  return name;
}

std::string file_stem(const std::filesystem::path& path) {
  return std::filesystem::path(path.filename().native().substr(0, plain_name(path).size())).stem();
}

bool is_wanted(const SourceOptions& options, std::string_view field) {
  return options.fields.empty() || std::ranges::any_of(options.fields, [field](const std::string& wanted) {
           return is_within(field, wanted) || is_within(wanted, field);
         });
}

std::unique_ptr<Source> source_of(Columns rows, Metadata metadata) {
  return std::make_unique<ReadySource>(std::move(rows), std::move(metadata));
}

}  // namespace stoker
