#include "tools/bench/bare_loop.h"

#include <fcntl.h>
#include <unistd.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <deque>
#include <numeric>
#include <random>
#include <ranges>
#include <thread>
#include <vector>

#include "lib/storage/shard.h"
#include "lib/tensor/gather.h"
#include "lib/tensor/message.h"
#include "stoker/maintenance.h"
#include "tools/bench/timing.h"

namespace stoker {
namespace {

constexpr std::uint64_t kMostBytes = std::uint64_t{4} << 30;
constexpr std::int64_t kMostRows = 16'000'000;
constexpr std::uint64_t kCopiedPerRun = std::uint64_t{2} << 30;
constexpr std::uint64_t kDecodedPerRun = std::uint64_t{128} << 20;
constexpr std::size_t kBuffersPerThread = 2;

struct Value {
  std::span<const std::byte> stored;
  std::uint64_t size = 0;
  std::uint64_t frame_size = 0;  // 0 if it is not compressed.
  const ZSTD_DDict* dictionary = nullptr;
};

// One field's values in the order of a run: just their addresses, if they are plain and of one size.
struct Values {
  std::vector<const std::byte*> addresses;
  std::uint64_t size = 0;
  std::vector<Value> others;
  bool is_padded = true;  // A batch has text end to end.
};

void decode(ZSTD_DCtx* context, const Value& value, std::byte* out) {
  const std::size_t table = (value.size - 1) / value.frame_size * sizeof(std::uint64_t);
  const auto frames = value.stored.subspan(table);
  prefetch(frames.data(), std::min<std::size_t>(frames.size(), kPageSize));
  const std::size_t size =
      ZSTD_decompress_usingDDict(context, out, value.size, frames.data(), frames.size(), value.dictionary);
  if (size != value.size) std::memcpy(out, frames.data(), std::min(frames.size(), value.size));  // It was stored raw.
}

void copy_values(ZSTD_DCtx* context, std::span<const Value> values, bool is_padded, ByteBuffer& buffer) {
  const std::uint64_t longest = std::ranges::max(values, {}, &Value::size).size;
  std::byte* out = buffer.extend(longest * values.size()).data();
  const auto bytes_of = [values](std::size_t i) { return values[i].stored; };
  for_each_fetched(values.size(), bytes_of, [&](std::size_t i) {
    const Value& value = values[i];
    if (value.frame_size != 0 && value.stored.size() != value.size) {
      decode(context, value, out);
    } else if (value.size > 0) {
      std::memcpy(out, value.stored.data(), value.size);
    }
    const std::uint64_t room = is_padded ? longest : value.size;
    if (value.size < room) std::memset(out + value.size, 0, room - value.size);
    out += room;
  });
}

}  // namespace

struct BareLoop::Plan {
  std::vector<Value> read_field(const std::string& name) {
    std::vector<Value> values;
    Ranges ranges;
    for (const Shard& shard : shards) {
      const std::size_t end = std::min<std::size_t>(values.size() + shard.header().entry.rows, kMostRows);
      for (const ShardColumn& column : shard.columns()) {
        const ColumnHeader& header = column.header();
        if (header.field.name != name) continue;
        const auto dictionary = shard.bytes().subspan(header.dictionary.offset, header.dictionary.size);
        dictionaries.emplace_back(dictionary.empty() ? nullptr : ZSTD_createDDict(dictionary.data(), dictionary.size()),
                                  ZSTD_freeDDict);
        for (std::int64_t row = 0; values.size() < end; ++row) {
          const Cell cell = column.locate(row, nullptr);
          ranges = {{}};
          if (cell.size > 0) column.list_ranges(cell, 0, cell.size, ranges);
          values.push_back({ranges.back().bytes, cell.size, header.frame_size, dictionaries.back().get()});
          compressed = compressed || header.compressed();
        }
      }
      values.resize(end);
    }
    return values;
  }

  void run_batch(ZSTD_DCtx* context, std::size_t first, ByteBuffer& buffer) const {
    const std::size_t count = std::min<std::size_t>(batch_size, rows - first);
    buffer.truncate(0);
    for (const Values& field : fields) {
      if (field.others.empty()) {
        gather(
            count, field.size, [from = &field.addresses[first]](std::size_t i) { return from[i]; },
            buffer.extend(count * field.size).data(), may_pass_cache && outgrows_cache(count * field.size));
      } else {
        copy_values(context, std::span(field.others).subspan(first, count), field.is_padded, buffer);
      }
    }
    asm volatile("" : : "r"(buffer.data()) : "memory");  // The copy must happen although nothing reads it.
  }

  std::size_t batch_size = 0;
  std::size_t rows = 0;
  bool compressed = false;
  bool may_pass_cache = true;
  std::deque<Shard> shards;
  std::vector<std::shared_ptr<ZSTD_DDict>> dictionaries;
  std::vector<Values> fields;
  std::vector<ByteBuffer> buffers;
};

BareLoop::BareLoop(const std::filesystem::path& dataset, std::int64_t batch_size) : plan_(std::make_unique<Plan>()) {
  const DatasetInfo info = inspect(dataset);
  for (std::uint64_t bytes = 0;
       bytes < kMostBytes && plan_->shards.size() < std::min<std::size_t>(info.shards.size(), 10'000);) {
    bytes += plan_->shards.emplace_back(info.shards[plan_->shards.size()], 0, false).bytes().size();
    will_need(plan_->shards.back().bytes());
  }
  std::uint64_t total = 0;
  std::uint64_t largest = 0;
  for (const FieldInfo& field : info.fields) {
    total += field.bytes;
    largest = std::max(largest, field.bytes);
  }
  if (total == 0) fail(ErrorCode::invalid_argument, dataset, ": there are no bytes to time");
  std::vector<std::vector<Value>> stored;
  for (const FieldInfo& field : info.fields) {
    if (field.bytes < std::min(total / 20, largest / 2)) continue;
    stored.push_back(plan_->read_field(field.field.name));
    plan_->fields.push_back({.size = stored.back()[0].size, .is_padded = !is_text(field.field.dtype)});
  }

  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::vector<std::size_t> epoch(stored[0].size());
  std::ranges::iota(epoch, 0);
  std::vector<std::size_t> order;
  const std::uint64_t row_bytes = std::max<std::uint64_t>(total / info.rows, 256 * stored.size());
  while (order.size() * row_bytes < (plan_->compressed ? kDecodedPerRun : kCopiedPerRun)) {
    std::ranges::shuffle(epoch, random);
    order.append_range(epoch);
  }
  if (plan_->compressed) order.resize(std::min(order.size(), kDecodedPerRun / row_bytes + batch_size));

  for (const auto& [values, field] : std::views::zip(stored, plan_->fields)) {
    const bool alike =
        std::ranges::all_of(values, [&](const Value& v) { return v.frame_size == 0 && v.size == field.size; });
    for (const std::size_t row : order) {
      alike ? field.addresses.push_back(values[row].stored.data()) : field.others.push_back(values[row]);
    }
  }
  plan_->batch_size = batch_size;
  plan_->rows = order.size();
}

BareLoop::~BareLoop() = default;

std::int64_t BareLoop::rows() const { return static_cast<std::int64_t>(plan_->rows); }

double BareLoop::rows_per_second(int threads) {
  if (plan_->buffers.size() < threads * kBuffersPerThread) {
    plan_->buffers.resize(threads * kBuffersPerThread);
    rows_per_second(threads);  // Faults in the mappings and the buffers.
    // These few buffers may fit a cache that a loader's do not, so it takes whichever stores are quicker.
    std::array<double, 2> best{};
    const auto is_large = [&](const Values& field) { return outgrows_cache(plan_->batch_size * field.size); };
    for (int trial = 0; trial < 6 && std::ranges::any_of(plan_->fields, is_large); ++trial) {
      plan_->may_pass_cache = trial % 2 != 0;
      best[trial % 2] = std::max(best[trial % 2], rows_per_second(threads));
    }
    plan_->may_pass_cache = best[1] > best[0];
  }
  std::atomic<std::size_t> next{0};
  const auto work = [&](int thread) {
    const std::shared_ptr<ZSTD_DCtx> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
    std::array<ByteBuffer, kBuffersPerThread> own;  // Apart from the others', so that no cache line is shared.
    std::swap_ranges(own.begin(), own.end(), &plan_->buffers[thread * kBuffersPerThread]);
    for (std::size_t n = 0;; ++n) {
      const std::size_t first = next.fetch_add(plan_->batch_size);
      if (first >= plan_->rows) break;
      plan_->run_batch(context.get(), first, own[n % kBuffersPerThread]);
    }
    std::swap_ranges(own.begin(), own.end(), &plan_->buffers[thread * kBuffersPerThread]);
  };
  return static_cast<double>(plan_->rows) / seconds_of([&] {
           std::vector<std::jthread> workers;
           for (int thread = 1; thread < threads; ++thread) workers.emplace_back(work, thread);
           work(0);
         });
}

double direct_read_rate(const std::filesystem::path& dataset) {
  constexpr std::size_t kRequest = 16 << 20;
  ByteBuffer buffer;  // At this size it starts on a page, as direct reads need.
  std::ranges::fill(buffer.extend(kRequest), std::byte{0});
  const DatasetInfo info = inspect(dataset);
  std::uint64_t total = 0;
  const double seconds = seconds_of([&] {
    for (const std::filesystem::path& shard : info.shards) {
      const int file = open(shard.c_str(), O_RDONLY | O_DIRECT | O_CLOEXEC);
      if (file < 0) fail_system(shard, "open for direct reading");
      // The kernel would spend time on zeroing what a request asks for past the file's end.
      ssize_t count = 1;
      for (std::uint64_t left = std::filesystem::file_size(shard); left > 0 && count > 0; left -= count, total += count)
        count = read(file, buffer.data(), round_up(std::min<std::uint64_t>(left, kRequest), kPageSize));
      close(file);
      if (count < 0) fail_system(shard, "read");
      if (total > 2 * kMostBytes) break;
    }
  });
  return static_cast<double>(total) / seconds;
}

}  // namespace stoker
