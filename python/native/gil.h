#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>

#include "stoker/interrupt.h"

// Crossing between Python and the library's threads.
namespace stoker::python {

namespace nb = nanobind;

// Releases the GIL while it lives, and lets Ctrl-C interrupt the library's waits.
class WithoutGil {
 public:
  WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  // Throws what interrupted the call, if the library has not.
  ~WithoutGil() noexcept(false);

 private:
  PyThreadState* state_;
  int exceptions_ = std::uncaught_exceptions();
  InterruptScope interrupts_;
};

template <typename Work>
auto without_gil(Work&& work) {
  const WithoutGil released;
  return work();
}

// Lets other threads run for as long as the condition holds, which it asks with the GIL. Ctrl-C ends the wait.
void wait_while(const std::function<bool()>& condition);

// For destructors, which cannot throw: signals wait for the interpreter. After `patience`, a wait for a slow stage
// gives up, and the stage finishes by itself.
template <typename Work>
void quietly_without_gil(Work&& work, std::optional<std::chrono::milliseconds> patience = {}) {
  const auto start = std::chrono::steady_clock::now();
  const WithoutGil released;
  const InterruptScope quiet([&] {
    if (patience && std::chrono::steady_clock::now() - start > *patience) throw std::runtime_error("out of patience");
  });
  work();
}

// Holds the GIL, on any thread, for a call from the library into Python. The interpreter's exit waits
// for those that have begun. Later ones are false, and must leave Python alone.
class Callback {
 public:
  Callback();
  Callback(const Callback&) = delete;
  Callback& operator=(const Callback&) = delete;
  ~Callback();

  explicit operator bool() const { return entered_; }

  // Whether this thread is inside one.
  static bool active();
  // For atexit. After Ctrl-C it waits only a moment.
  static void close();

 private:
  bool entered_ = false;
  PyGILState_STATE state_{};
};

struct InterpreterExiting : std::exception {};

// A reference to a Python object that any thread may copy and drop.
using SharedObject = std::shared_ptr<PyObject>;
SharedObject share(nb::handle object);

// A Python exception on its way through the library. Unlike nb::python_error, it can be thrown more than once.
struct Raised : std::runtime_error {
  explicit Raised(SharedObject value) : std::runtime_error("Python raised an exception"), value(std::move(value)) {}

  SharedObject value;
};

// Ends this thread's call into the library as soon as it can be.
void interrupt_with(const Raised& raised);
bool interrupted();

// Calls a function of the user's, which the interpreter's exit may cut short.
nb::object call_user(nb::handle function, nb::handle argument);

// Runs `work` with the GIL, on any thread.
template <typename Work>
void with_gil(Work&& work) {
  const Callback callback;
  if (!callback) throw InterpreterExiting();
  work();
}

}  // namespace stoker::python
