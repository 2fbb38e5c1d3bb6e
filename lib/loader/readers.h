#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

namespace stoker {

// Threads that wait for the disk, so that it has many requests at once and the workers need not wait.
// They are not TBB's, since they mostly sleep. None starts before the first job. Safe to use from any thread.
class Readers {
 public:
  // A job is a hint: if it throws, or never runs, nothing is lost.
  using Job = std::function<void()>;

  Readers() = default;
  Readers(const Readers&) = delete;
  Readers& operator=(const Readers&) = delete;
  // Drops the jobs not begun, and waits for the others.
  ~Readers();

  // Jobs begin in the order of these calls, on up to this many threads.
  void start(std::int64_t unit, std::vector<Job> jobs, std::size_t threads);
  // Whether the jobs of all units up to this one are done; or were done in time.
  bool is_done(std::int64_t unit);
  bool wait_for(std::int64_t unit, std::chrono::milliseconds patience);

 private:
  bool has_finished(std::int64_t unit) const { return unfinished_.empty() || unfinished_.begin()->first > unit; }
  void work();

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable unit_done_;
  std::deque<std::pair<std::int64_t, Job>> waiting_;
  std::map<std::int64_t, std::size_t> unfinished_;  // For each unit that has any.
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace stoker
