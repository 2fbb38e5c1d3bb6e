#include "datasets/reader.h"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "datasets/format/blocks.h"
#include "datasets/format/context.h"
#include "datasets/format/file_names.h"
#include "datasets/patterns/file_order.h"
#include "stoker/maintenance.h"

namespace stoker {
namespace {

constexpr std::uint64_t kReadAheadBytes = std::uint64_t{64} << 20;

using Links = std::vector<std::pair<std::string, std::vector<Chain::Link>>>;

Links links_by_name(std::vector<SourceFile> files) {
  Links chains;
  std::map<std::string, std::size_t> places;
  for (SourceFile& file : files) {
    const auto lone_field = [&] {
      return file.format->lone_field != nullptr ? file.format->lone_field(file.path) : "";
    };
    const std::string lone = in_context(lone_field, file.path);
    const auto [place, added] = places.try_emplace(file.name.empty() ? lone : file.name, chains.size());
    if (added) chains.emplace_back().first = place->first;
    chains[place->second].second.push_back({std::move(file), !lone.empty()});
  }
  return chains;
}

// Shards of one length would pass for fields without an error.
void warn_of_numbered_fields(const Links& chains, const SourceOptions& options) {
  const auto are_alike = [](const auto& a, const auto& b) {
    return a.second[0].file.name.empty() && b.second[0].file.name.empty() && !a.first.empty() && !b.first.empty() &&
           without_digits(a.first) == without_digits(b.first);
  };
  const auto found = std::ranges::adjacent_find(chains, are_alike);
  if (found == chains.end() || !options.warn) return;
  options.warn(message(found[0].second[0].file.path, " and ", found[1].second[0].file.path,
                       " become two fields. If they are parts of one, give it a name, as in 'x=part-*.npy'."));
}

void check_pairings(const Links& chains, const SourceOptions& options) {
  constexpr std::size_t kMostCompared = 16;  // With each, since there may be thousands.
  std::map<std::size_t, std::vector<std::vector<std::string>>> by_count;
  for (const auto& [name, links] : chains) {
    if (links.size() == 1) continue;
    std::vector<std::string> paths;
    for (const Chain::Link& link : links) paths.push_back(link.file.path);
    auto& earlier = by_count[paths.size()];
    for (const std::vector<std::string>& other : earlier) check_pairing(other, paths, options.warn);
    if (earlier.size() < kMostCompared) earlier.push_back(std::move(paths));
  }
}

void check_token_options(const std::vector<SourceFile>& files, const SourceOptions& options) {
  if (!options.dtype && !options.eos && options.chunk == 0) return;
  if (std::ranges::any_of(files, [](const SourceFile& file) { return file.format->holds_tokens; })) return;
  const bool numpy = files.front().format->name == "npy" || files.front().format->name == "npz";
  fail(ErrorCode::invalid_argument, files.front().path,
       ": --dtype, --eos and --chunk are for token files, and this is ", files.front().format->name,
       ". To change a field's dtype pass --cast", numpy ? "." : "; for raw tokens, --format tokens.");
}

Column slice(const std::shared_ptr<Columns>& block, const Column& column, std::int64_t first, std::int64_t count) {
  if (column.uniform() && dtype_info(column.dtype()).bits >= 8) {
    const auto bytes = column.bytes().first(column.offset(first + count)).subspan(column.offset(first));
    return Column::stacked({column.dtype(), column.shape().stacked(count), bytes, Blob(block)});
  }
  Column part = column.typed() ? Column(column.dtype(), column.shape()) : Column();
  part.append(column, first, count);
  return part;
}

// Damage may be no worse than two swapped names, so saving the other rows must not delete the shards.
void check_kept(const std::vector<SourceFile>& files, const std::filesystem::path& destination) {
  for (const SourceFile& file : files) {
    if (file.format->name != "stoker") continue;
    std::error_code missing;
    const auto is_destination = [&](const std::filesystem::path& folder) {
      return std::filesystem::equivalent(folder, destination, missing);
    };
    const auto lies_there = [&](const std::filesystem::path& shard) {
      return is_destination(shard.parent_path()) ||
             is_destination(std::filesystem::canonical(shard, missing).parent_path());
    };
    if (std::ranges::any_of(inspect(file.path).shards, lies_there)) {
      fail(ErrorCode::invalid_argument, destination,
           ": --skip-damaged cannot write onto its own source. Pack into a new folder.");
    }
  }
}

}  // namespace

Reader::Reader(const std::vector<Input>& inputs, const SourceOptions& options, Survey survey,
               const std::filesystem::path& destination)
    : warn_(options.warn), options_(options), helpers_(options.threads) {
  options_.warn = [this](const std::string& text) {
    const std::scoped_lock lock(warnings_mutex_);
    warnings_.push_back(text);
  };
  std::vector<SourceFile> files = expand_inputs(inputs, options_, destination);
  if (options_.skip_damaged) check_kept(files, destination);
  if (files.empty()) fail(ErrorCode::not_found, inputs.front().path, ": it holds no rows");
  check_token_options(files, options_);
  Links chains = links_by_name(std::move(files));
  warn_of_numbered_fields(chains, options_);
  std::erase_if(chains, [this](const auto& chain) {
    const bool unwanted = !chain.first.empty() && !is_wanted(options_, chain.first);
    if (unwanted) findings_.fields.try_emplace(chain.first);
    return unwanted;
  });
  check_pairings(chains, options_);
  if (chains.size() > 1 && std::exchange(options_.skip_damaged, false) && warn_) {
    warn_(
        "--skip-damaged leaves out no rows of sources that stand side by side, since the rest would pair up wrongly. "
        "Damage in them is an error.");
  }
  for (auto& [name, links] : chains) {
    cursors_.push_back(
        {std::make_unique<Chain>(name, std::move(links), options_, survey, helpers_, kReadAheadBytes / chains.size())});
  }
  if (cursors_.empty()) check_all_found();
}

std::optional<Columns> Reader::next() {
  if (std::exchange(failed_, true)) fail(ErrorCode::invalid_argument, "the reader has failed, and gives no more rows");
  std::optional<Columns> block = zip();
  if (!block && !without_rows_.empty()) block = std::exchange(without_rows_, {});
  deliver_warnings();
  if (!block) check_all_found();
  if (block && !options_.fields.empty()) {
    std::ranges::stable_sort(*block, {}, [this](const auto& column) {
      return std::ranges::find_if(options_.fields, [&](const auto& field) { return is_within(column.first, field); });
    });
  }
  failed_ = false;
  return block;
}

bool Reader::refill(Cursor& cursor) {
  while (!cursor.block || cursor.used == row_count(*cursor.block)) {
    std::optional<Columns> block = cursor.chain->next(findings_);
    if (!block) return false;
    if (row_count(*block) > 0) {
      cursor = {std::move(cursor.chain), std::make_shared<Columns>(std::move(*block))};
      continue;
    }
    for (auto& column : *block) {
      if (!std::ranges::contains(without_rows_, column.first, &Columns::value_type::first)) {
        without_rows_.push_back(std::move(column));
      }
    }
  }
  return true;
}

std::optional<Columns> Reader::zip() {
  std::int64_t count = std::numeric_limits<std::int64_t>::max();
  std::size_t ended = 0;
  for (Cursor& cursor : cursors_) {
    if (refill(cursor)) {
      count = std::min(count, row_count(*cursor.block) - cursor.used);
    } else {
      ++ended;
    }
  }
  if (ended == cursors_.size()) return std::nullopt;
  if (ended > 0) fail_unequal();
  Columns block;
  for (Cursor& cursor : cursors_) {
    if (count == row_count(*cursor.block)) {
      std::ranges::move(*std::exchange(cursor.block, nullptr), std::back_inserter(block));
      continue;
    }
    for (const auto& [name, column] : *cursor.block) {
      block.emplace_back(name, slice(cursor.block, column, cursor.used, count));
    }
    cursor.used += count;
  }
  return block;
}

void Reader::fail_unequal() {
  const auto [shortest, longest] =
      std::ranges::minmax_element(cursors_, {}, [](const Cursor& cursor) { return cursor.chain->rows(); });
  const std::string bound = longest->chain->progress() < 1 ? "at least " : "";
  fail(ErrorCode::mismatch, shortest->chain->describe(), " has ", shortest->chain->rows(), " rows, and ",
       longest->chain->describe(), " has ", bound, longest->chain->rows(),
       ", so they cannot stand side by side. To have them follow each other, give them one name, as NAME=SOURCE. To "
       "keep each array whole, pass --one-row.");
}

void Reader::check_all_found() const {
  const auto require = [this](std::string_view option, const std::string& name, bool found) {
    if (found) return;
    std::string names;
    for (const auto& [field, origin] : findings_.fields) {
      if (!field.empty() && names.size() < 400)
        names += (names.empty() ? ". Its fields include " : ", ") + in_quotes(field);
    }
    fail(ErrorCode::not_found, cursors_.empty() ? "" : current() + ": ", option, " names ", in_quotes(name),
         ", which the input lacks", names);
  };
  for (const std::string& wanted : options_.fields) {
    require("--fields", wanted,
            std::ranges::any_of(findings_.fields, [&](const auto& field) { return is_within(field.first, wanted); }));
  }
  for (const auto& [name, dtype] : options_.cast) require("--cast", name, findings_.fields.contains(name));
}

void Reader::deliver_warnings() {
  std::unique_lock lock(warnings_mutex_);
  const std::vector<std::string> warnings = std::exchange(warnings_, {});
  lock.unlock();
  if (warn_) std::ranges::for_each(warnings, warn_);
}

double Reader::progress() const {
  double least = 1;
  for (const Cursor& cursor : cursors_) least = std::min(least, cursor.chain->progress());
  return least;
}

std::string Reader::current() const {
  constexpr std::size_t kMostNamed = 4;
  std::string paths;
  for (std::size_t i = 0; i < std::min(cursors_.size(), kMostNamed); ++i) {
    paths += message(i == 0 ? "" : ", ", cursors_[i].chain->current());
  }
  return cursors_.size() > kMostNamed ? paths + ", ..." : paths;
}

class SourceReader::Impl : public Reader {
  using Reader::Reader;
};

SourceReader::SourceReader(const std::vector<Input>& inputs, const SourceOptions& options)
    : impl_(std::make_unique<Impl>(inputs, options, Survey::whole)) {}
SourceReader::SourceReader(SourceReader&&) noexcept = default;
SourceReader& SourceReader::operator=(SourceReader&&) noexcept = default;
SourceReader::~SourceReader() = default;

std::optional<Columns> SourceReader::next() {
  std::optional<Columns> block = impl_->next();
  const auto untyped = [](const auto& column) { return !column.second.typed(); };
  if (block && !std::ranges::all_of(*block, untyped)) std::erase_if(*block, untyped);
  return block;
}

double SourceReader::progress() const { return impl_->progress(); }
const Metadata& SourceReader::metadata() const { return impl_->findings().metadata; }
const std::map<std::string, Metadata>& SourceReader::field_metadata() const { return impl_->findings().field_metadata; }

}  // namespace stoker
