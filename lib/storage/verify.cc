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

bool check_pages(const Shard& shard, const Helpers& helpers) {
  constexpr std::uint64_t kStripe = 2 << 20;
  constexpr std::uint64_t kAhead = 8 * kStripe;
  const std::uint64_t size = shard.header().body_end;
  const auto stripe_at = [&](std::uint64_t start, std::uint64_t length) {
    return shard.bytes().first(std::min(start + length, size)).subspan(std::min(start, size));
  };
  will_need(shard.pages().checksums_of({0, size}));
  will_need(stripe_at(0, kAhead));
  std::atomic<bool> sound{true};
  helpers.for_each(divide_up(size, kStripe), [&](std::size_t i) {
    will_need(stripe_at(i * kStripe + kAhead, kStripe));
    if (!shard.pages().check({i * kStripe, stripe_at(i * kStripe, kStripe).size()})) sound = false;
  });
  return sound;
}

}  // namespace

std::vector<Damage> find_damage(const Shard& shard, std::int64_t first_row, const Helpers& helpers) {
  const bool pages_sound = check_pages(shard, helpers);
  const std::string_view cause = pages_sound ? "the index does not fit the data" : "checksum mismatch";
  const std::int64_t rows = shard.header().entry.rows;
  std::vector<Damage> found;
  for (const ShardColumn& column : shard.columns()) {
    const ColumnHeader& header = column.header();
    if (!header.needs_index() && shard.pages().is_checked(header.data)) continue;
    for (std::int64_t row = 0; row < rows; ++row) {
      const std::int64_t first = row;
      while (row < rows && !column.is_sound(row)) ++row;
      if (row == first) continue;
      found.push_back({shard.path(), header.field.name, first_row + first, row - first,
                       message(shard.path(), ": field ", in_quotes(header.field.name), ", ",
                               name_rows(first_row + first, row - first), ": ", cause)});
    }
  }
  if (!pages_sound && found.empty()) {
    found.push_back({shard.path(), {}, first_row, 0, message(shard.path(), ": ", cause, " in bytes that no row uses")});
  }
  return found;
}

void expect_whole(const Shard& shard, std::int64_t first_row, const Helpers& helpers) {
  const std::vector<Damage> found = find_damage(shard, first_row, helpers);
  if (!found.empty()) fail(ErrorCode::corrupt, found.front().message, ". Restore this file from a copy.");
}

std::vector<Damage> verify(const std::filesystem::path& path,
                           const std::function<void(std::uint64_t, std::uint64_t)>& progress) {
  const std::filesystem::path folder = absolute_folder(path);
  const Manifest manifest = Manifest::read(folder);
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
      if (error.code() == ErrorCode::replaced) throw;
      found.push_back({folder / shard_name(i, entry),
                       {},
                       first_row,
                       entry.rows,
                       message(error.what(), " It holds ", name_rows(first_row, entry.rows), '.')});
    }
    if (shard) std::ranges::move(find_damage(*shard, first_row, helpers), std::back_inserter(found));
    first_row += entry.rows;
    done += entry.file_size;
    if (progress) progress(done, total);
  }
  return found;
}

}  // namespace stoker
