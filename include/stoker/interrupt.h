#pragma once

#include <functional>

namespace stoker {

// Lets a program stop long Stoker calls, since the library installs no signal handler.
// While the scope lives, waits and long loops on this thread call `poll` several times a second.
// What it throws leaves the call: a Writer then publishes nothing, and a Loader keeps its place.
// A Loader that is waiting for a slow stage in order to stop gives up instead, and the stage runs on to its end.
class InterruptScope {
 public:
  explicit InterruptScope(std::function<void()> poll);
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope();

 private:
  friend void poll_interrupt();

  std::function<void()> poll_;
  InterruptScope* outer_;
};

// Calls this thread's innermost scope, if it has one. From inside a scope's `poll`, that is the one around it.
void poll_interrupt();

}  // namespace stoker
