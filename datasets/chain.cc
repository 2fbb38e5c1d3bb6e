#include "datasets/chain.h"

#include <algorithm>
#include <utility>

#include "datasets/cast.h"
#include "datasets/format/blocks.h"
#include "datasets/format/context.h"
#include "lib/storage/field_union.h"
#include "lib/tensor/value_layout.h"

namespace stoker {
namespace {

SourceOptions below(const std::string& name, SourceOptions options) {
  if (name.empty()) return options;
  const std::string prefix = name + '.';
  const bool all =
      std::ranges::any_of(options.fields, [&](const std::string& field) { return is_within(name, field); });
  std::erase_if(options.fields, [&](const std::string& field) { return all || !field.starts_with(prefix); });
  for (std::string& field : options.fields) field.erase(0, prefix.size());
  for (const auto& [field, dtype] : std::exchange(options.cast, {})) {
    if (field.starts_with(prefix)) options.cast[field.substr(prefix.size())] = dtype;
  }
  for (Field field : std::exchange(options.joins, {})) {
    if (field.name.size() <= prefix.size() || !field.name.starts_with(prefix)) continue;
    field.name.erase(0, prefix.size());
    options.joins.add(std::move(field));
  }
  return options;
}

// A field that is not wanted keeps its name, for messages, and its count of rows.
void choose_and_cast(const SourceOptions& options, const std::string& name, Column& column) {
  const auto covers = [&](const std::string& wanted) { return is_within(name, wanted); };
  if (!options.fields.empty() && std::ranges::none_of(options.fields, covers)) {
    const std::int64_t rows = std::exchange(column, {}).size();
    column.push_absent(rows);
  }
  const auto cast = options.cast.find(name);
  if (cast == options.cast.end() || cast->second == column.dtype()) return;
  try {
    column = cast_column(column, cast->second);
  } catch (const RowError& error) {
    throw RowError(error.row, message("field ", in_quotes(name), ": ", error.what()));
  } catch (const Error& error) {
    fail(error.code(), "field ", in_quotes(name), ": ", error.what());
  }
}

// Passes each block through a function, on the thread that decodes it.
class MappedSource final : public Source {
 public:
  MappedSource(std::unique_ptr<Source> source, std::function<void(Columns&)> change)
      : source_(std::move(source)), change_(std::move(change)) {}

  std::optional<Chunk> next() override {
    std::optional<Chunk> chunk = source_->next();
    if (!chunk) return chunk;
    chunk->decode = [decode = std::move(chunk->decode), change = change_] {
      Columns block = decode();
      change(block);
      return block;
    };
    return chunk;
  }
  Metadata metadata() const override { return source_->metadata(); }
  std::map<std::string, Metadata> field_metadata() const override { return source_->field_metadata(); }

 private:
  std::unique_ptr<Source> source_;
  std::function<void(Columns&)> change_;
};

}  // namespace

Chain::Chain(std::string name, std::vector<Link> links, const SourceOptions& options, Survey survey,
             const Helpers& helpers, std::uint64_t budget)
    : name_(std::move(name)),
      links_(std::move(links)),
      options_(options),
      source_options_(below(name_, options)),
      ahead_(links_.size(), [this](std::size_t index) { return open(index); }, helpers, budget) {
  std::map<const Format*, std::vector<std::filesystem::path>> files;
  for (const Link& link : links_) {
    files[link.file.format].push_back(link.file.path);
    std::error_code is_folder;
    const std::uintmax_t size = std::filesystem::file_size(link.file.path, is_folder);
    ends_.push_back((ends_.empty() ? 0 : ends_.back()) + 1 + static_cast<double>(is_folder ? 0 : size));
  }
  for (const auto& [format, paths] : files) {
    openers_[format] = format->survey != nullptr ? format->survey(paths, source_options_, survey) : format->open;
  }
}

std::string Chain::field_name(const Link& link, const std::string& column) const {
  return link.lone || name_.empty() ? name_ + column : name_ + '.' + column;
}

std::unique_ptr<Source> Chain::open(std::size_t index) const {
  const Link& link = links_[index];
  const auto change = [this, &link](Columns& block) {
    for (auto& [name, column] : block) {
      name = field_name(link, name);
      choose_and_cast(options_, name, column);
    }
  };
  return std::make_unique<MappedSource>(openers_.at(link.file.format)(link.file.path, source_options_), change);
}

std::optional<Columns> Chain::next(Findings& findings) {
  const auto advance = [&]() -> std::optional<Columns> {
    ReadAhead::Piece piece;
    try {
      piece = ahead_.next();
    } catch (const RowError& error) {
      fail(error.code(), "row ", link_rows_ + error.row, ": ", error.what());
    }
    link_progress_ = piece.progress;
    if (piece.ends_source) {
      end_source(piece, findings);
      return std::nullopt;
    }
    check_types(piece.rows, findings);
    link_rows_ += row_count(piece.rows);
    rows_ += row_count(piece.rows);
    return std::move(piece.rows);
  };
  while (link_ < links_.size()) {
    if (std::optional<Columns> block = in_context(advance, current())) return block;
  }
  return std::nullopt;
}

void Chain::check_types(const Columns& block, Findings& findings) const {
  for (const auto& [name, column] : block) {
    Findings::Origin& origin = findings.fields[name];
    if (!column.typed()) continue;
    if (origin.chain == nullptr) origin = {column.dtype(), column.shape().rank(), current(), this};
    if (origin.chain != this) {
      fail(ErrorCode::mismatch, "field ", in_quotes(name), " also comes from ", origin.file,
           ". Give one of them another name, as NAME=SOURCE.");
    }
    if (origin.dtype == column.dtype() && origin.rank == column.shape().rank()) continue;
    std::int64_t row = 0;
    while (row + 1 < column.size() && !column.present(row)) ++row;
    fail(ErrorCode::mismatch, "row ", link_rows_ + row, ": field ", in_quotes(name), " is ",
         type_name(column.dtype(), column.shape()), ", but it was ", origin.dtype, " of rank ", origin.rank, " in ",
         origin.file, origin.rank == column.shape().rank() ? ". Pass --cast to give them one dtype." : "");
  }
}

void Chain::end_source(const ReadAhead::Piece& end, Findings& findings) {
  join_metadata(findings.metadata, end.metadata, message(current()));
  for (const auto& [field, metadata] : end.field_metadata) {
    const std::string name = field_name(links_[link_], field);
    join_metadata(findings.field_metadata[name], metadata, message("field ", in_quotes(name)));
  }
  if (link_rows_ == 0 && options_.warn) options_.warn(message(current(), ": it holds no rows"));
  ++link_;
  link_rows_ = 0;
  link_progress_ = 0;
}

double Chain::progress() const {
  if (link_ == links_.size()) return 1;
  const double start = link_ == 0 ? 0 : ends_[link_ - 1];
  return (start + link_progress_ * (ends_[link_] - start)) / ends_.back();
}

std::string Chain::describe() const {
  return message(links_.front().file.path, links_.size() == 1 ? "" : message(" with ", links_.size() - 1, " more"));
}

}  // namespace stoker
