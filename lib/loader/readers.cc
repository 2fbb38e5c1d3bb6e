#include "lib/loader/readers.h"

#include <algorithm>
#include <system_error>
#include <utility>

namespace stoker {

Readers::~Readers() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  has_work_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Readers::start(std::int64_t unit, std::vector<Job> jobs, std::size_t threads) {
  std::unique_lock lock(mutex_);
  try {
    while (threads_.size() < std::min(threads, waiting_.size() + jobs.size()))
      threads_.emplace_back([this] { work(); });
  } catch (const std::system_error&) {
    if (threads_.empty()) return;
  }
  for (Job& job : jobs) {
    waiting_.emplace_back(unit, std::move(job));
    ++unfinished_[unit];
  }
  lock.unlock();
  for (std::size_t i = 0; i < std::min(threads, jobs.size()); ++i) has_work_.notify_one();
}

bool Readers::is_done(std::int64_t unit) {
  const std::scoped_lock lock(mutex_);
  return has_finished(unit);
}

bool Readers::wait_for(std::int64_t unit, std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  return unit_done_.wait_for(lock, patience, [&] { return has_finished(unit); });
}

void Readers::work() {
  std::unique_lock lock(mutex_);
  for (;;) {
    has_work_.wait(lock, [&] { return stopping_ || !waiting_.empty(); });
    if (stopping_) return;
    auto [unit, job] = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    try {
      std::exchange(job, nullptr)();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the step that needs the rows meets it again.
    }
    lock.lock();
    if (--unfinished_[unit] > 0) continue;
    unfinished_.erase(unit);
    unit_done_.notify_all();
  }
}

}  // namespace stoker
