#include "lib/loader/prefetcher.h"

#include <cxxabi.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

#include "lib/tensor/prefetch.h"
#include "stoker/interrupt.h"

namespace stoker {
namespace {

using namespace std::chrono_literals;

// Waking a thread takes up to a few hundred microseconds, so one that expects work sooner does not sleep.
constexpr auto kPatience = 300us;
// A consumer that is busy with its own work may be away for long, and needs the core more.
constexpr auto kPatienceWithConsumer = 20us;
constexpr auto kLongestHold = 20us;  // Of a core, by a spin. A thread that reads from the disk may need it.
constexpr auto kInterruptInterval = 50ms;

template <typename Condition>
bool spin_until(const Condition& holds, Clock::duration patience = kPatience) {
  if (holds()) return true;
  const Clock::time_point start = Clock::now();
  for (Clock::duration waited{}; waited < patience; waited = Clock::now() - start) {
    if (holds()) return true;
    if (waited > kLongestHold) std::this_thread::yield();
  }
  return false;
}

// A helper holds on to its small batches until the consumer has moved on, and so is the one that frees them. Otherwise
// the two would fight over the lock of the helper's heap, which takes longer than making such a batch.
using Kept = std::deque<std::pair<std::int64_t, Batch>>;
constexpr std::uint64_t kLargestKept = 1 << 20;

thread_local const void* helped_ring = nullptr;

}  // namespace

class Prefetcher::Ring {
 public:
  Ring(Make make, std::int64_t first, std::int64_t end, const Bounds& bounds)
      : make_(std::make_shared<const Make>(std::move(make))),
        end_(end),
        most_bytes_(bounds.bytes),
        slots_(bounds.batches),
        depth_(bounds.batches),
        unclaimed_(first),
        wanted_(first) {
    make_room_for(bounds.expected_batch_bytes);
  }

  // How many more helpers are worth waking. Waiting until the ring is half empty makes that rare.
  int enlist(int most) {
    const int idle = most - enlisted_.load(std::memory_order_relaxed);
    if (idle == 0) return 0;
    const std::int64_t ahead = unclaimed_ - wanted_;
    if (ahead > depth_ / 2) return 0;
    const auto count = static_cast<int>(std::min<std::int64_t>({idle, depth_ - ahead, end_ - unclaimed_}));
    enlisted_ += count;
    return count;
  }

  void help() {
    std::unique_lock lock(mutex_);
    if (std::shared_ptr<const Make> make = make_) {
      ++helping_;
      lock.unlock();
      const void* outer = std::exchange(helped_ring, this);
      std::optional<std::int64_t> step;
      const auto claimed = [&] { return (step = claim()) || unclaimed_ >= end_; };
      const auto until_stopped = [this] {
        if (stopped_) throw std::runtime_error("the pass has stopped");
      };
      Kept kept;
      while (spin_until(claimed, consumer_hungry_ ? kPatience : kPatienceWithConsumer) && step) {
        while (!kept.empty() && kept.front().first + 2 < wanted_.load(std::memory_order_relaxed)) kept.pop_front();
        build(*make, *step, until_stopped, &kept);
      }
      kept.clear();
      helped_ring = outer;
      make.reset();  // A stage may hold things that only the consumer's thread should destroy.
      lock.lock();
      --helping_;
      changed_.notify_all();
    }
    --enlisted_;
  }

  MadeBatch take() {
    const std::int64_t step = wanted_.load(std::memory_order_relaxed);
    Slot& slot = slots_[step % std::ssize(slots_)];
    const auto ready = [&] { return slot.step == step; };
    // One that has had to wait within the last ring's worth of steps takes batches as fast as they come.
    if (!ready()) waited_at_ = step;
    if (const bool hungry = step - waited_at_ <= std::ssize(slots_); hungry != consumer_hungry_)
      consumer_hungry_ = hungry;
    while (!ready()) {
      if (const auto other = claim()) {
        build_for_self(*other);
      } else if (!spin_until(ready)) {
        std::unique_lock lock(mutex_);
        consumer_asleep_ = true;
        changed_.wait_for(lock, kInterruptInterval, ready);
        consumer_asleep_ = false;
      }
      if (!ready()) poll_interrupt();
    }
    if (slot.error) std::rethrow_exception(std::exchange(slot.error, nullptr));
    MadeBatch made = *std::exchange(slot.made, std::nullopt);
    wanted_.store(step + 1, std::memory_order_release);
    return made;
  }

  void stop() {
    unclaimed_ = end_;
    stopped_ = true;
    spin_until([&] { return helping_ == 0; });
    std::unique_lock lock(mutex_);
    const std::shared_ptr<const Make> make = std::exchange(make_, nullptr);
    // A stage may drop the last reference to its own loader.
    while (!changed_.wait_for(lock, kInterruptInterval, [&] { return helping_ == (helped_ring == this ? 1 : 0); })) {
      lock.unlock();
      try {
        poll_interrupt();
      } catch (const std::exception&) {
        return;  // The helpers own the ring too, and finish their batches by themselves.
      }
      lock.lock();
    }
    lock.unlock();
    for (Slot& slot : slots_) {
      slot.made.reset();
      slot.error = nullptr;
    }
  }

 private:
  struct alignas(kCacheLine) Slot {
    std::atomic<std::int64_t> step{-1};
    std::optional<MadeBatch> made;
    std::exception_ptr error;
  };

  std::optional<std::int64_t> claim() {
    std::int64_t step = unclaimed_.load(std::memory_order_relaxed);
    while (step < end_ && step < wanted_.load(std::memory_order_acquire) + depth_.load(std::memory_order_relaxed)) {
      if (unclaimed_.compare_exchange_weak(step, step + 1)) return step;
    }
    return std::nullopt;
  }

  // An interrupt is for now, and not for the later step that met it.
  void build_for_self(std::int64_t step) {
    std::exception_ptr interrupt;
    const auto until_interrupted = [&interrupt] {
      try {
        poll_interrupt();
      } catch (...) {
        interrupt = std::current_exception();
        throw;
      }
    };
    build(*make_, step, until_interrupted, nullptr);
    if (interrupt) std::rethrow_exception(interrupt);
  }

  void build(const Make& make, std::int64_t step, const std::function<void()>& poll, Kept* kept) {
    Slot& slot = slots_[step % std::ssize(slots_)];
    try {
      const MadeBatch& made = slot.made.emplace(make(step, poll));
      make_room_for(made.bytes);
      if (kept != nullptr && made.bytes <= kLargestKept && made.costs.stages.empty())
        kept->emplace_back(step, made.batch);
    } catch (const abi::__forced_unwind&) {
      throw;  // The thread is being ended, as Python does at exit.
    } catch (...) {
      slot.error = std::current_exception();
    }
    slot.step = step;
    if (consumer_asleep_) {
      const std::scoped_lock lock(mutex_);
      changed_.notify_all();
    }
  }

  // The ring shrinks to what the largest batch so far allows, but always admits the next one.
  void make_room_for(std::uint64_t batch_bytes) {
    const auto depth = static_cast<std::uint64_t>(depth_.load(std::memory_order_relaxed));
    if (batch_bytes > most_bytes_ / depth)
      depth_ = std::max<std::int64_t>(static_cast<std::int64_t>(most_bytes_ / batch_bytes), 1);
  }

  std::shared_ptr<const Make> make_;
  const std::int64_t end_;
  const std::uint64_t most_bytes_;
  std::vector<Slot> slots_;
  std::atomic<std::int64_t> depth_;
  std::atomic<int> enlisted_{0};
  std::atomic<bool> stopped_{false};
  std::atomic<bool> consumer_asleep_{false};
  std::atomic<bool> consumer_hungry_{true};

  // Whoever claims a step reads both, so they share a line that nothing else does.
  alignas(kCacheLine) std::atomic<std::int64_t> unclaimed_;
  std::atomic<std::int64_t> wanted_;
  std::int64_t waited_at_ = 0;

  alignas(kCacheLine) std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<int> helping_ = 0;  // Changed under the mutex.
};

Prefetcher::Prefetcher(Make make, std::int64_t first, std::int64_t end, const Bounds& bounds, const Helpers& helpers)
    : ring_(std::make_shared<Ring>(std::move(make), first, end, bounds)), helpers_(helpers) {}

Prefetcher::~Prefetcher() {
  if (generation_ == process_generation()) {
    ring_->stop();
  } else {
    [[maybe_unused]] const auto* abandoned = new (std::nothrow) std::shared_ptr(std::move(ring_));
  }
}

MadeBatch Prefetcher::take() {
  const auto wake_helpers = [this] {
    for (int count = ring_->enlist(helpers_.threads() - 1); count > 0; --count)
      helpers_.offer([ring = ring_] { ring->help(); });
  };
  if (!std::exchange(started_, true)) wake_helpers();
  MadeBatch made = ring_->take();
  wake_helpers();
  return made;
}

}  // namespace stoker
