#pragma once

#include <chrono>
#include <mutex>
#include <thread>

#include "lib/storage/threads.h"
#include "python/native/gil.h"

namespace stoker::python {

// Guards a library object that serves one thread at a time, since calls to it release the GIL.
class Turnstile {
 public:
  // One call's exclusive use. Make and destroy it with the GIL held; it releases that while it waits.
  class Turn {
   public:
    // Unless `quietly`, Ctrl-C interrupts the wait.
    explicit Turn(Turnstile& turnstile, bool quietly = false);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

   private:
    Turnstile& turnstile_;
  };

  template <typename Work>
  auto change(Work&& work) {
    const Turn turn(*this);
    return without_gil(work);
  }

  // Also allowed in a signal handler that interrupts a call, as when SIGTERM saves a checkpoint.
  template <typename Work>
  auto read(Work&& work) {
    return held_here() ? without_gil(work) : change(work);
  }

  bool held_here() const { return holder_ == std::this_thread::get_id(); }

 private:
  std::timed_mutex mutex_;
  std::thread::id holder_;
  std::uint64_t generation_ = process_generation();
};

}  // namespace stoker::python
