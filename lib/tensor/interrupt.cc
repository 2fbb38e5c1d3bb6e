#include "stoker/interrupt.h"

#include <utility>

namespace stoker {
namespace {

thread_local InterruptScope* innermost = nullptr;

}  // namespace

InterruptScope::InterruptScope(std::function<void()> poll)
    : poll_(std::move(poll)), outer_(std::exchange(innermost, this)) {}

InterruptScope::~InterruptScope() { innermost = outer_; }

void poll_interrupt() {
  InterruptScope* const scope = innermost;
  if (scope == nullptr) return;
  innermost = scope->outer_;
  try {
    scope->poll_();
  } catch (...) {
    innermost = scope;
    throw;
  }
  innermost = scope;
}

}  // namespace stoker
