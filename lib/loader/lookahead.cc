#include "lib/loader/lookahead.h"

#include <sys/resource.h>

#include <algorithm>
#include <ctime>
#include <stdexcept>
#include <utility>

#include "stoker/error.h"

namespace stoker {
namespace {

using namespace std::chrono_literals;

// Asking for the fault count is a system call, so it is done only for a slow batch, and now and then.
constexpr auto kSuspiciouslySlow = 100us;
constexpr std::int64_t kStepsBetweenLooks = 64;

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
                     std::int64_t first_step, const LoaderOptions& options, double machine_share)
    : collator_(std::move(collator)),
      plan_(std::move(plan)),
      first_step_(first_step),
      steps_in_flight_(options.prefetch),
      shuffled_(options.shuffle != Shuffle::none || options.weights),
      machine_share_(machine_share) {
  probe();
}

Lookahead::Fetched Lookahead::before(std::int64_t step, const std::function<void()>& poll) {
  if (!cold_.load(std::memory_order_relaxed)) return {};
  start_units(step);
  const std::int64_t unit = units_->last_of(step);
  const bool is_read = planning_.is_done(unit) && readers_.is_done(unit);
  const auto start = !is_read || was_slow_ || bytes_uncharged_ > 0 ? std::optional(Usage::now()) : std::nullopt;
  for (Readers* threads : {&planning_, &readers_}) {
    while (!is_read && !threads->wait_for(unit, 20ms)) poll();
  }
  return {true, start, copies_for(step)};
}

void Lookahead::after(std::int64_t step, const Fetched& fetched, Clock::duration elapsed, Cost& disk) {
  const std::optional<Usage>& start = fetched.start;
  if (const bool slow = elapsed >= kSuspiciouslySlow; fetched.is_cold && slow != was_slow_) was_slow_ = slow;
  if (!start && elapsed < kSuspiciouslySlow && step % kStepsBetweenLooks != 0) return;
  const Usage end = Usage::now();
  if (has_faulted(end)) cold_ = true;
  if (!start) return;
  const std::uint64_t bytes = bytes_uncharged_.exchange(0) + end.bytes_read - start->bytes_read;
  if (bytes == 0 && end.major_faults == start->major_faults) return;
  disk = {std::max((end.wall - start->wall) - (end.cpu - start->cpu), Clock::duration()), bytes};
}

// Since this thread last looked, in this pass: its earlier faults say nothing about this data.
bool Lookahead::has_faulted(const Usage& now) const {
  thread_local Usage seen{};
  const Usage before = std::exchange(seen, now);
  return before.wall >= made_at_ && now.major_faults > before.major_faults;
}

// Touches a little of the first row, so that a cold first batch is not read one fault at a time.
void Lookahead::probe() try {
  std::vector<std::int64_t> rows;
  plan_->rows_of(first_step_, rows);
  if (rows.empty() || collator_->field_groups().empty()) return;
  has_faulted(Usage::now());
  const std::vector<std::size_t>& fields = collator_->field_groups().front();
  std::vector<Cells> located(fields.size());
  Pins pins;
  collator_->table().locate(std::span(rows).first(1), fields, located, pins);
  for (const Cells& cells : located) {
    if (cells.cells[0].size > 0) *static_cast<const volatile std::byte*>(cells.cells[0].data);
  }
  if (has_faulted(Usage::now())) cold_ = true;
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): it surfaces at the first step.
}

void Lookahead::start_units(std::int64_t step) {
  const std::scoped_lock lock(mutex_);
  if (!units_) units_ = std::make_unique<ReadUnits>(plan_, first_step_, collator_->table(), shuffled_, machine_share_);
  const std::int64_t last = units_->last_of(step) + units_->ahead();
  const std::int64_t first =
      units_->first_of(std::max(first_step_, step - steps_in_flight_));  // Steps come in any order.
  for (next_unit_ = std::max(next_unit_, first); next_unit_ <= last; ++next_unit_)
    planning_.start(next_unit_, {counting_reads([this, unit = next_unit_] { plan_unit(unit); })}, 1);
}

void Lookahead::plan_unit(std::int64_t unit) {
  if (!planner_) planner_.emplace(*collator_, *units_, steps_in_flight_);
  ReadPlanner::Reads reads = planner_->plan(unit, [this] {
    if (ending_) throw std::runtime_error("the pass has stopped");
  });
  for (Readers::Job& job : reads.jobs) job = counting_reads(std::move(job));
  if (reads.direct) {
    for (std::size_t i = 0; i < reads.direct->size(); ++i)
      reads.jobs.emplace_back([this, pages = reads.direct, i] { count_read(pages->read(i)); });
    const std::scoped_lock lock(mutex_);
    copies_[unit] = std::move(reads.direct);
  }
  readers_.start(unit, std::move(reads.jobs), planner_->threads());
  if (++units_without_reads_ > 2 * units_->ahead() + 2) {
    units_without_reads_ = 0;
    cold_ = false;
  }
}

Readers::Job Lookahead::counting_reads(Readers::Job job) {
  return [this, job = std::move(job)] {
    const std::uint64_t before = Usage::now().bytes_read;
    job();
    count_read(Usage::now().bytes_read - before);
  };
}

void Lookahead::count_read(std::uint64_t bytes) {
  if (bytes == 0) return;
  bytes_uncharged_ += bytes;
  units_without_reads_ = 0;
  cold_ = true;  // Planning may have run so far ahead of this read that it gave up.
}

Collator::Copies Lookahead::copies_for(std::int64_t step) {
  const std::scoped_lock lock(mutex_);
  Collator::Copies copies;
  const auto end = copies_.upper_bound(units_->last_of(step));
  for (auto entry = copies_.lower_bound(units_->first_of(step)); entry != end; ++entry) copies.push_back(entry->second);

  // Warm steps do not come here, but the prefetcher admits none before the one this far behind has been delivered.
  first_unserved_ = std::max(first_unserved_, step - steps_in_flight_);
  for (served_.insert(step); !served_.empty() && *served_.begin() <= first_unserved_; served_.erase(served_.begin()))
    first_unserved_ = std::max(first_unserved_, *served_.begin() + 1);
  copies_.erase(copies_.begin(), copies_.lower_bound(units_->first_of(first_unserved_)));
  return copies;
}

}  // namespace stoker
