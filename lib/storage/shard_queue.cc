#include "lib/storage/shard_queue.h"

#include <atomic>
#include <chrono>
#include <future>
#include <utility>

#include "lib/storage/column_encoder.h"
#include "stoker/interrupt.h"

namespace stoker {
namespace {

constexpr std::uint64_t kMostHeldBytes = 200 << 20;

}  // namespace

struct ShardQueue::Job {
  bool claim() { return !claimed.exchange(true); }
  bool done(std::chrono::milliseconds patience = {}) const {
    return finished.wait_for(patience) == std::future_status::ready;
  }
  // The error leaves the job, which a helper may be the last to hold: ThreadSanitizer cannot see its reference count.
  void throw_error() {
    if (error) std::rethrow_exception(std::exchange(error, nullptr));
  }

  std::atomic<bool> claimed{false};
  std::atomic<bool> cancelled{false};
  std::uint64_t bytes = 0;
  Columns columns;
  std::packaged_task<void()> write;
  std::future<void> finished;
  ShardHeader header;
  std::exception_ptr error;
};

void ShardQueue::cancel() {
  for (const auto& job : jobs_) job->cancelled = true;
  for (const auto& job : jobs_) {
    if (!job->claim()) job->finished.wait();
  }
  jobs_.clear();
  held_bytes_ = 0;
}

bool ShardQueue::full() const {
  // One more than there are threads keeps a helper busy while the caller waits for the disk.
  const auto most_jobs = static_cast<std::size_t>(helpers_.threads() == 1 ? 1 : helpers_.threads() + 1);
  return (held_bytes_ > kMostHeldBytes && jobs_.size() > 1) || jobs_.size() >= most_jobs;
}

void ShardQueue::push(CreateFile create, std::int64_t rows, Columns columns, std::uint64_t bytes) {
  const auto job = std::make_shared<Job>();
  job->bytes = bytes;
  job->columns = std::move(columns);
  job->write = std::packaged_task<void()>([this, create = std::move(create), rows, &own = *job] {
    try {
      for (auto& [name, column] : own.columns) make_truths_one(column);
      own.header = write_shard(create, rows, own.columns, options_, helpers_);
    } catch (...) {
      own.error = std::current_exception();
    }
  });
  job->finished = job->write.get_future();
  jobs_.push_back(job);
  held_bytes_ += job->bytes;
  helpers_.offer([job] {
    const InterruptScope scope([&] {
      if (job->cancelled) throw std::future_error(std::future_errc::broken_promise);
    });
    if (job->claim()) job->write();
  });
}

ShardQueue::Written ShardQueue::pop() {
  const std::shared_ptr<Job> oldest = jobs_.front();
  for (const auto& job : jobs_) {
    if (oldest->done() || !job->claim()) continue;
    job->write();
    job->throw_error();  // An interrupt that this thread met in a later shard must not wait for its turn.
  }
  while (!oldest->done(std::chrono::milliseconds(50))) poll_interrupt();
  jobs_.pop_front();
  held_bytes_ -= oldest->bytes;
  oldest->throw_error();
  return {std::move(oldest->header), std::move(oldest->columns)};
}

}  // namespace stoker
