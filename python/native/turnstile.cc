#include "python/native/turnstile.h"

#include <memory>
#include <utility>

#include "lib/tensor/message.h"

namespace stoker::python {

Turnstile::Turn::Turn(Turnstile& turnstile, bool quietly) : turnstile_(turnstile) {
  if (turnstile.held_here()) fail(ErrorCode::invalid_argument, "this call interrupts another on the same object");
  std::timed_mutex& mutex = turnstile.mutex_;
  // Whoever held it at a fork stayed in the parent.
  if (std::exchange(turnstile.generation_, process_generation()) != process_generation()) std::construct_at(&mutex);
  if (!mutex.try_lock()) {
    const auto wait = [&] {
      while (!mutex.try_lock_for(std::chrono::milliseconds(50))) poll_interrupt();
    };
    quietly ? quietly_without_gil(wait) : without_gil(wait);
  }
  turnstile.holder_ = std::this_thread::get_id();
}

Turnstile::Turn::~Turn() {
  turnstile_.holder_ = {};
  turnstile_.mutex_.unlock();
}

}  // namespace stoker::python
