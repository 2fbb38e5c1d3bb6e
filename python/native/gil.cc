#include "python/native/gil.h"

#include <cxxabi.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>
#include <utility>

namespace stoker::python {
namespace {

using namespace std::chrono_literals;

std::atomic<bool> closed = false;
std::atomic<int> callbacks = 0;
thread_local int callbacks_here = 0;
thread_local PyObject* interruption = nullptr;
std::atomic<bool> ever_interrupted = false;

// A child has only the thread that forked.
const int kForkHandler = pthread_atfork(nullptr, nullptr, [] { callbacks = callbacks_here; });

void check_signals() {
  // Another busy Python thread makes each turn at the GIL cost milliseconds.
  thread_local std::chrono::steady_clock::time_point next_check;
  if (!interrupted() && std::chrono::steady_clock::now() < next_check) return;
  next_check = std::chrono::steady_clock::now() + 40ms;
  const Callback callback;
  if (!callback) return;
  if (!interrupted() && PyErr_CheckSignals() != 0) interrupt_with(Raised(share(nb::python_error().value())));
  if (interrupted()) throw Raised(share(interruption));
}

// At exit Python ends other threads by unwinding them, and our destructors would then run without the GIL.
template <typename Work>
auto or_sleep_forever(Work&& work) {
  try {
    return work();
  } catch (const abi::__forced_unwind&) {
    while (true) pause();
  }
}

}  // namespace

WithoutGil::WithoutGil() : state_(PyEval_SaveThread()), interrupts_(check_signals) {}

// NOLINTNEXTLINE(bugprone-unsafe-to-allow-exceptions): it throws only where no exception is under way.
WithoutGil::~WithoutGil() noexcept(false) {
  or_sleep_forever([this] { PyEval_RestoreThread(state_); });
  if (!interrupted()) return;
  const nb::object value = nb::steal(std::exchange(interruption, nullptr));
  if (std::uncaught_exceptions() == exceptions_) throw Raised(share(value));
}

void wait_while(const std::function<bool()>& condition) {
  while (condition()) {
    without_gil([] { std::this_thread::sleep_for(1ms); });
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
}

void interrupt_with(const Raised& raised) {
  if (!interrupted()) interruption = Py_NewRef(raised.value.get());
  ever_interrupted = true;
}

bool interrupted() { return interruption != nullptr; }

nb::object call_user(nb::handle function, nb::handle argument) {
  PyObject* result = or_sleep_forever([&] { return PyObject_CallOneArg(function.ptr(), argument.ptr()); });
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

Callback::Callback() {
  ++callbacks;
  if (closed && callbacks_here == 0) {
    --callbacks;
    return;
  }
  ++callbacks_here;
  entered_ = true;
  state_ = PyGILState_Ensure();
}

Callback::~Callback() {
  if (!entered_) return;
  PyGILState_Release(state_);
  --callbacks_here;
  --callbacks;
}

bool Callback::active() { return callbacks_here > 0; }

void Callback::close() {
  closed = true;
  const bool hurried = ever_interrupted || PySys_GetObject("last_type") == PyExc_KeyboardInterrupt;
  const auto deadline = std::chrono::steady_clock::now() + 200ms;
  wait_while([&] { return callbacks > callbacks_here && !(hurried && std::chrono::steady_clock::now() > deadline); });
}

SharedObject share(nb::handle object) {
  return {object.inc_ref().ptr(), [](PyObject* held) {
            if (const Callback callback; callback) Py_DECREF(held);
          }};
}

}  // namespace stoker::python
