#include "lib/loader/lookahead.h"

#include <sys/resource.h>

#include <algorithm>
#include <ctime>
#include <numeric>
#include <utility>

#include "lib/storage/mapping.h"
#include "lib/storage/shard_header.h"
#include "stoker/error.h"

namespace stoker {
namespace {

using namespace std::chrono_literals;

constexpr double kUnitBytes = 4 << 20;
constexpr double kBytesAhead = 48 << 20;
constexpr std::size_t kRowsPerLocate = 2048;
// Asking for the fault count is a system call, so it is done only for a slow batch, and now and then.
constexpr auto kSuspiciouslySlow = 100us;
constexpr std::int64_t kStepsBetweenLooks = 64;

// Joins `range` to `last` if they overlap, or share or touch a page.
bool join(std::span<const std::byte>& last, std::span<const std::byte> range) {
  const auto page = [](const std::byte* at) { return reinterpret_cast<std::uintptr_t>(at) / kPageSize; };
  const std::byte* end = last.data() + last.size();
  if (range.data() < last.data() || page(range.data()) > page(end - 1) + 1) return false;
  last = {last.data(), std::max(end, range.data() + range.size())};
  return true;
}

// Joins neighbours among the ranges from `first` on.
void merge(Ranges& ranges, std::size_t first) {
  std::size_t kept = first;
  for (std::size_t i = first; i < ranges.size(); ++i) {
    if (!ranges[i].empty() && (kept == 0 || !join(ranges[kept - 1], ranges[i]))) ranges[kept++] = ranges[i];
  }
  ranges.resize(kept);
}

// Calls `use` with the stored bytes of the rows, a group of fields at a time, in the order of their addresses.
template <typename Use>
void for_each_range(const Collator& collator, std::span<const std::int64_t> rows, const Use& use) {
  std::vector<Cells> located;
  Ranges ranges;
  for (const std::vector<std::size_t>& fields : collator.field_groups()) {
    Pins pins;
    located.resize(fields.size());
    ranges.clear();
    for (std::size_t done = 0; done < rows.size(); done += kRowsPerLocate) {
      collator.table().locate(rows.subspan(done, std::min(kRowsPerLocate, rows.size() - done)), fields, located, pins);
      const std::size_t first = ranges.size();
      for (const Cells& cells : located) {
        for (const Cell& cell : cells.cells) list_ranges(cell, 0, cell.size, ranges);
      }
      merge(ranges, first);
    }
    std::ranges::sort(ranges, {}, [](auto range) { return range.data(); });
    merge(ranges, 0);
    std::ranges::for_each(ranges, use);
  }
}

}  // namespace

Lookahead::Usage Lookahead::Usage::now() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  timespec cpu{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu);
  return {Clock::now(), std::chrono::seconds(cpu.tv_sec) + std::chrono::nanoseconds(cpu.tv_nsec), usage.ru_majflt,
          static_cast<std::uint64_t>(usage.ru_inblock) * 512};
}

Lookahead::Lookahead(std::shared_ptr<const Collator> collator, std::shared_ptr<const PassPlan> plan,
                     std::int64_t first_step)
    : collator_(std::move(collator)),
      plan_(std::move(plan)),
      blocks_(dynamic_cast<const BlockOrder*>(plan_->sequence.get())),
      first_step_(first_step) {
  if (blocks_ != nullptr) {
    units_ahead_ = blocks_->lanes() + blocks_->lanes() / 8;  // A window's first step needs all its lanes.
    return;
  }
  const double step_bytes = std::max(collator_->table().mean_row_bytes(), 64.0) *
                            static_cast<double>(std::max<std::int64_t>(plan_->schedule.positions(first_step).count, 1));
  steps_per_unit_ = std::max<std::int64_t>(static_cast<std::int64_t>(kUnitBytes / step_bytes), 1);
  units_ahead_ = std::max<std::int64_t>(static_cast<std::int64_t>(kBytesAhead / std::max(step_bytes, kUnitBytes)), 1);
}

std::optional<Lookahead::Usage> Lookahead::before(std::int64_t step, std::span<const std::int64_t> rows) {
  if (step == first_step_) probe(rows);
  if (!cold_.load(std::memory_order_relaxed)) return std::nullopt;
  const Usage start = Usage::now();
  std::uint64_t bytes_read = start.bytes_read;
  for (std::int64_t next = next_unit_; next <= last_unit(step); next = next_unit_) {
    const std::int64_t unit = std::max(next, first_unit(step));
    if (!next_unit_.compare_exchange_strong(next, unit + 1)) continue;
    advise(unit);
    const std::uint64_t before = std::exchange(bytes_read, Usage::now().bytes_read);
    if (bytes_read > before) {
      units_without_reads_ = 0;
    } else if (++units_without_reads_ > 2 * units_ahead_) {
      units_without_reads_ = 0;
      cold_ = false;
    }
  }
  return start;
}

void Lookahead::after(std::int64_t step, const std::optional<Usage>& start, Clock::duration elapsed, Cost& disk) {
  if (!start && elapsed < kSuspiciouslySlow && step % kStepsBetweenLooks != 0) return;
  const Usage end = Usage::now();
  if (has_faulted(end)) cold_ = true;
  if (!start || (end.bytes_read == start->bytes_read && end.major_faults == start->major_faults)) return;
  disk = {std::max((end.wall - start->wall) - (end.cpu - start->cpu), Clock::duration()),
          end.bytes_read - start->bytes_read};
}

// Since this thread last looked, in this pass: its earlier faults say nothing about this data.
bool Lookahead::has_faulted(const Usage& now) const {
  thread_local Usage seen{};
  const Usage before = std::exchange(seen, now);
  return before.wall >= made_at_ && now.major_faults > before.major_faults;
}

std::int64_t Lookahead::first_unit(std::int64_t step) const {
  if (blocks_ == nullptr) return step / steps_per_unit_;
  return plan_->schedule.position_after(step) / blocks_->window_positions() * blocks_->lanes();
}

std::int64_t Lookahead::last_unit(std::int64_t step) const {
  if (blocks_ == nullptr) return step / steps_per_unit_ + units_ahead_;
  return plan_->schedule.position_after(step + 1) / (blocks_->window_positions() / blocks_->lanes()) + units_ahead_;
}

void Lookahead::advise(std::int64_t unit) const {
  std::vector<std::int64_t> rows;
  if (blocks_ == nullptr) {
    std::vector<std::int64_t> more;
    const std::int64_t end = std::min((unit + 1) * steps_per_unit_, plan_->schedule.steps());
    for (std::int64_t step = std::max(unit * steps_per_unit_, first_step_); step < end; ++step) {
      plan_->rows_of(step, more);
      rows.insert(rows.end(), more.begin(), more.end());
    }
  } else {
    // A rank's positions fall in the lanes that equal it modulo this.
    const std::int64_t period = plan_->token_plan ? 1 : std::gcd(blocks_->lanes(), plan_->sharing.world_size);
    const std::int64_t lane = unit % blocks_->lanes();
    if (lane % period == plan_->sharing.rank % period)
      blocks_->add_lane_rows(plan_->epoch, unit / blocks_->lanes(), lane, rows);
  }
  try {
    for_each_range(*collator_, rows, will_need);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it surfaces at the step that needs the row.
  }
}

// Touches a little of the first row, so that a cold first batch is not read one fault at a time.
void Lookahead::probe(std::span<const std::int64_t> rows) {
  if (rows.empty() || collator_->field_groups().empty()) return;
  has_faulted(Usage::now());
  const std::vector<std::size_t>& fields = collator_->field_groups().front();
  std::vector<Cells> located(fields.size());
  Pins pins;
  collator_->table().locate(rows.first(1), fields, located, pins);
  for (const Cells& cells : located) {
    if (cells.cells[0].size > 0) *static_cast<const volatile std::byte*>(cells.cells[0].data);
  }
  if (has_faulted(Usage::now())) cold_ = true;
}

}  // namespace stoker
