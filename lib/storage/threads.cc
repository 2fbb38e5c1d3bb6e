#include "lib/storage/threads.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <utility>

#include "lib/storage/machine.h"
#include "lib/tensor/message.h"
#include "stoker/interrupt.h"

namespace stoker {
namespace {

constexpr int kMaxThreads = 1024;

std::atomic<std::uint64_t> generation{0};
[[maybe_unused]] const int kForkHandler = pthread_atfork(nullptr, nullptr, [] { ++generation; });

// TBB cannot be trusted after a fork, and ThreadSanitizer cannot see into a prebuilt one.
bool use_plain_threads() {
#ifdef __SANITIZE_THREAD__
  return true;
#else
  return generation > 0;
#endif
}

// TBB stops at one thread a core unless told otherwise. A lower limit of the program's own still wins.
int allow_threads(int threads) {
  using Control = tbb::global_control;
  const auto allowed = [] { return static_cast<int>(Control::active_value(Control::max_allowed_parallelism)); };
  static std::mutex mutex;
  static Control* raised = nullptr;
  const std::scoped_lock lock(mutex);
  if (threads > allowed()) delete std::exchange(raised, new Control(Control::max_allowed_parallelism, threads));
  return std::min(threads, allowed());
}

struct Loop {
  // Runs one more call, unless all have begun. `body` dies once those begun have finished.
  bool run_next() {
    std::unique_lock lock(mutex);
    if (next >= count || error) return false;
    const std::size_t index = next++;
    ++running;
    lock.unlock();
    try {
      (*body)(index);
    } catch (...) {
      record_failure(index);
    }
    lock.lock();
    if (--running == 0) idle.notify_all();
    return true;
  }

  void record_failure(std::size_t index) {
    const std::scoped_lock lock(mutex);
    if (interrupted || (error && failed < index)) return;
    failed = index;
    error = std::current_exception();
  }

  // For the caller's thread, whose interrupt stops the helpers too.
  void poll() try { poll_interrupt(); } catch (...) {
    const std::scoped_lock lock(mutex);
    if (!interrupted.exchange(true)) error = std::current_exception();
    throw;
  }

  void help() {
    const InterruptScope scope([this] {
      if (interrupted) throw std::runtime_error("the loop was interrupted");
    });
    while (run_next()) {
    }
  }

  const std::function<void(std::size_t)>* body = nullptr;
  std::size_t count = 0;
  std::mutex mutex;
  std::condition_variable idle;
  std::size_t next = 0;
  std::size_t running = 0;
  std::size_t failed = 0;
  std::atomic<bool> interrupted{false};
  std::exception_ptr error;
};

}  // namespace

std::uint64_t process_generation() { return generation.load(std::memory_order_relaxed); }

// Arenas are used again and never destroyed: TBB is slow to free one that still has a task waiting, and
// meanwhile spins, so that short-lived loaders would pile them up.
struct Helpers::Arena : tbb::task_arena {
  explicit Arena(int threads) : tbb::task_arena(threads, 1), threads(threads) { initialize(); }

  static Arena* borrow(int threads) {
    const std::scoped_lock lock(mutex);
    for (Arena** link = &idle; *link != nullptr; link = &(*link)->next_idle) {
      if ((*link)->threads == threads) return std::exchange(*link, (*link)->next_idle);
    }
    return new Arena(threads);
  }

  void give_back() {
    const std::scoped_lock lock(mutex);
    next_idle = std::exchange(idle, this);
  }

  // The tasks wait here, since a leak checker cannot see those that wait inside TBB at exit.
  void offer(std::function<void()> task) {
    {
      const std::scoped_lock lock(waiting_mutex);
      waiting.push_back(std::move(task));
    }
    enqueue([this] {
      std::unique_lock lock(waiting_mutex);
      const std::function<void()> oldest = std::move(waiting.front());
      waiting.pop_front();
      lock.unlock();
      oldest();
    });
  }

  static inline std::mutex mutex;
  static inline Arena* idle = nullptr;
  int threads;
  Arena* next_idle = nullptr;
  std::mutex waiting_mutex;
  std::deque<std::function<void()>> waiting;
};

Helpers::Helpers(int threads) : threads_(threads == 0 ? usable_cores() : threads), generation_(generation) {
  if (threads < 0 || threads > kMaxThreads) {
    fail(ErrorCode::invalid_argument, "threads must be from 1 to ", kMaxThreads, ", or 0 for the default, not ",
         threads);
  }
  if (threads_ == 1 || use_plain_threads()) return;
  if (const int allowed = allow_threads(threads_); allowed > 1) arena_ = Arena::borrow(allowed);
}

Helpers::~Helpers() {
  if (arena_ != nullptr && generation_ == generation) arena_->give_back();
}

void Helpers::offer(std::function<void()> task) const try {
  if (threads_ > 1 && use_plain_threads()) {
    std::thread(std::move(task)).detach();
  } else if (arena_ != nullptr) {
    arena_->offer(std::move(task));
  }
} catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): no thread can be made, so this one never starts.
}

void Helpers::for_each(std::size_t count, const std::function<void(std::size_t)>& body) const {
  const auto loop = std::make_shared<Loop>();
  loop->body = &body;
  loop->count = count;
  for (std::size_t helper = 1; helper < std::min<std::size_t>(count, threads_); ++helper)
    offer([loop] { loop->help(); });
  const auto is_idle = [&] { return loop->running == 0; };
  const auto falls_idle_soon = [&] {
    std::unique_lock lock(loop->mutex);
    return loop->idle.wait_for(lock, std::chrono::milliseconds(50), is_idle);
  };
  try {
    const InterruptScope scope([&] { loop->poll(); });
    while (loop->run_next() || !falls_idle_soon()) poll_interrupt();
  } catch (...) {
    loop->record_failure(0);
  }
  std::unique_lock lock(loop->mutex);
  loop->idle.wait(lock, is_idle);
  loop->next = count;
  if (loop->error) std::rethrow_exception(std::exchange(loop->error, nullptr));
}

}  // namespace stoker
