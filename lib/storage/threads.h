#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

// The one place that hands work to TBB.
namespace stoker {

// Changes in the child of a fork, where inherited threads are gone and their locks may be held.
std::uint64_t process_generation();

// Threads that help a caller. A helper may start late or never: on one core, in a busy TBB pool, or in
// a forked child. So the caller must be able to do all the work itself, and wait only for work begun.
class Helpers {
 public:
  // `threads` counts the caller. 0 means usable_cores().
  explicit Helpers(int threads);
  Helpers(const Helpers&) = delete;
  Helpers& operator=(const Helpers&) = delete;
  ~Helpers();

  int threads() const { return threads_; }

  // The task must not throw, and must own what it uses, since it may run after this object is gone.
  void offer(std::function<void()> task) const;

  // Calls body(0) to body(count - 1), starting them in that order, on this thread and any helpers.
  // Throws what the lowest failing index threw. May be nested. Polls for an interrupt between calls,
  // and passes it on to those that poll on a helper.
  void for_each(std::size_t count, const std::function<void(std::size_t)>& body) const;

 private:
  struct Arena;

  int threads_;
  std::uint64_t generation_;
  Arena* arena_ = nullptr;
};

}  // namespace stoker
