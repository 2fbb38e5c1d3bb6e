#include "lib/storage/verify.h"

#include <algorithm>
#include <atomic>

#include "lib/storage/file.h"
#include "lib/tensor/bits.h"
#include "lib/tensor/message.h"

namespace stoker {
namespace {

std::string name_rows(std::int64_t first, std::int64_t count) {
  return count == 1 ? message("row ", first) : message("rows ", first, '-', first + count - 1);
}

// A failing disk is what verify is for, so it touches only pages that the kernel could read.
bool check_pages(const Shard& shard, const Helpers& helpers) {
  constexpr std::uint64_t kStripe = 2 << 20;
  constexpr std::uint64_t kAhead = 8 * kStripe;
  const std::uint64_t size = shard.header().body_end;
  const auto bytes_at = [&](std::uint64_t start, std::uint64_t length) {
    return shard.bytes().first(std::min(start + length, size)).subspan(std::min(start, size));
  };
  const auto check = [&](std::uint64_t start, std::uint64_t length) {
    const auto bytes = bytes_at(start, length);
    const Extent extent{start, bytes.size()};
    return is_readable(bytes) && is_readable(shard.pages().checksums_of(extent)) && shard.pages().check(extent);
  };
  will_need(shard.pages().checksums_of({0, size}));
  will_need(bytes_at(0, kAhead));
  std::atomic<bool> sound{true};
  helpers.for_each(divide_up(size, kStripe), [&](std::size_t i) {
    const std::uint64_t start = i * kStripe;
    will_need(bytes_at(start + kAhead, kStripe));
    if (check(start, kStripe)) return;
    for (std::uint64_t page = start; page < std::min(start + kStripe, size); page += kPageSize) {
      if (!check(page, kPageSize)) sound = false;
    }
  });
  return sound;
}

// A piece at a time, so that the size it claims takes no memory.
bool decodes(const ShardColumn& column, std::int64_t row, ByteBuffer& scratch) {
  constexpr std::uint64_t kPiece = 1 << 20;
  const Cell cell = column.locate(row, nullptr);
  try {
    for (std::uint64_t offset = 0; offset < cell.size; offset += kPiece) {
      scratch.truncate(0);
      cell.copy(offset, scratch.extend(std::min(kPiece, cell.size - offset)));
    }
    return true;
  } catch (const Error&) {
    return false;
  }
}

struct BadRows {
  std::int64_t first;
  std::int64_t count;
  std::string_view cause;
};

void add_run(std::vector<BadRows>& runs, const BadRows& next) {
  if (!runs.empty() && runs.back().first + runs.back().count == next.first && runs.back().cause == next.cause) {
    runs.back().count += next.count;
  } else {
    runs.push_back(next);
  }
}

// `cause` is that of a row that is not sound.
std::vector<BadRows> find_bad_rows(const ShardColumn& column, std::int64_t rows, std::string_view cause, bool decode,
                                   const Helpers& helpers) {
  constexpr std::uint64_t kBlockBytes = 256 << 10;
  const std::uint64_t stored = column.header().data.size + column.header().index.size;
  const auto block_rows = static_cast<std::int64_t>(divide_up<std::uint64_t>(rows, stored / kBlockBytes + 1));
  std::vector<std::vector<BadRows>> blocks(divide_up(rows, block_rows));
  helpers.for_each(blocks.size(), [&](std::size_t block) {
    ByteBuffer scratch;
    const std::int64_t first = static_cast<std::int64_t>(block) * block_rows;
    for (std::int64_t row = first; row < std::min(first + block_rows, rows); ++row) {
      if (!column.is_sound(row)) {
        add_run(blocks[block], {row, 1, cause});
      } else if (decode && !decodes(column, row, scratch)) {
        add_run(blocks[block], {row, 1, "a zstd frame or its dictionary is malformed"});
      }
    }
  });
  std::vector<BadRows> runs;
  for (const std::vector<BadRows>& block : blocks) {
    for (const BadRows& run : block) add_run(runs, run);
  }
  return runs;
}

// Any other, such as a lack of permission or of memory, says nothing about the file.
bool shows_damage(const Error& error) {
  return error.code() == ErrorCode::corrupt || error.code() == ErrorCode::not_found;
}

// Without a manifest nothing tells where a shard's rows lie in the dataset, so each is checked on its own.
std::vector<Damage> verify_orphans(const std::filesystem::path& folder, const Error& manifest_error) {
  std::vector<Damage> found{{folder / kManifestName, {}, 0, 0, manifest_error.what()}};
  const Helpers helpers(0);
  for (const std::string& name : list_shards(folder)) {
    try {
      for (Damage& damage : find_damage(Shard(folder / name), 0, true, helpers)) {
        damage.message += " (rows count from this shard's first)";
        found.push_back(std::move(damage));
      }
    } catch (const Error& error) {
      if (!shows_damage(error)) throw;
      found.push_back({folder / name, {}, 0, 0, error.what()});
    }
  }
  return found;
}

}  // namespace

std::vector<Damage> find_damage(const Shard& shard, std::int64_t first_row, bool decode, const Helpers& helpers) {
  const bool pages_sound = check_pages(shard, helpers);
  const std::string_view cause = pages_sound ? kBadIndex : "checksum mismatch";
  std::vector<Damage> found;
  for (const ShardColumn& column : shard.columns()) {
    const ColumnHeader& header = column.header();
    if (!header.needs_index() && shard.pages().is_checked(header.data)) continue;
    for (const BadRows& run :
         find_bad_rows(column, shard.header().entry.rows, cause, decode && header.compressed(), helpers)) {
      found.push_back({shard.path(), header.field.name, first_row + run.first, run.count,
                       message(shard.path(), ": field ", in_quotes(header.field.name), ", ",
                               name_rows(first_row + run.first, run.count), ": ", run.cause)});
    }
  }
  if (!pages_sound && found.empty()) {
    found.push_back({shard.path(), {}, first_row, 0, message(shard.path(), ": ", cause, " in bytes that no row uses")});
  }
  return found;
}

void expect_whole(const Shard& shard, std::int64_t first_row, const Helpers& helpers) {
  const std::vector<Damage> found = find_damage(shard, first_row, false, helpers);
  if (found.empty()) return;
  fail(ErrorCode::corrupt, found.front().message,
       ". Restore this file from a copy, or save its other rows with `stoker pack --skip-damaged`.");
}

std::vector<Damage> verify(const std::filesystem::path& path,
                           const std::function<void(std::uint64_t, std::uint64_t)>& progress) {
  const std::filesystem::path folder = absolute_folder(path);
  Manifest manifest;
  try {
    manifest = Manifest::read(folder);
  } catch (const Error& error) {
    const bool is_folder = type_of(folder) == std::filesystem::file_type::directory;
    if (error.code() != ErrorCode::corrupt || !is_folder || list_shards(folder).empty()) throw;
    return verify_orphans(folder, error);
  }
  const Helpers helpers(0);
  std::uint64_t total = 0;
  for (const ShardEntry& entry : manifest.shards) total += entry.file_size;

  std::vector<Damage> found;
  std::uint64_t done = 0;
  std::int64_t first_row = 0;
  for (std::size_t i = 0; i < manifest.shards.size(); ++i) {
    const ShardEntry& entry = manifest.shards[i];
    std::optional<Shard> shard;
    try {
      shard.emplace(folder, manifest, i, first_row, true);
    } catch (const Error& error) {
      if (!shows_damage(error)) throw;
      found.push_back({manifest.shard_path(folder, i),
                       {},
                       first_row,
                       entry.rows,
                       message(error.what(), " It holds ", name_rows(first_row, entry.rows), '.')});
    }
    if (shard) std::ranges::move(find_damage(*shard, first_row, true, helpers), std::back_inserter(found));
    first_row += entry.rows;
    done += entry.file_size;
    if (progress) progress(done, total);
  }
  return found;
}

}  // namespace stoker
