#include "python/native/python_stage.h"

#include <nanobind/stl/string.h>

#include <memory>
#include <set>
#include <utility>

#include "datasets/format/context.h"
#include "lib/storage/threads.h"
#include "lib/tensor/message.h"
#include "python/native/arrays.h"
#include "python/native/stand_in.h"
#include "python/native/values.h"

namespace stoker::python {
namespace {

thread_local PyObject* running = nullptr;

// The framework of each call under way, on any thread, and its process. The GIL guards it.
auto& calls() {
  static auto* const kCalls = new std::multiset<std::pair<PyObject*, std::uint64_t>>;  // Threads outlive exit.
  return *kCalls;
}

class Call {
 public:
  explicit Call(PyObject* framework)
      : entry_(calls().emplace(framework, process_generation())), outer_(std::exchange(running, framework)) {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() {
    running = outer_;
    calls().erase(entry_);
  }

 private:
  std::multiset<std::pair<PyObject*, std::uint64_t>>::iterator entry_;
  PyObject* outer_;
};

thread_local bool is_adopted = false;

// Whether Python code called the loader on this thread.
bool is_pythons_thread() { return running != nullptr || (!is_adopted && PyGILState_GetThisThreadState() != nullptr); }

// Keeps Python's state for one of the library's threads. Making it anew for each batch would take longer than a light
// stage does, and would empty a `threading.local`.
class Adoption {
 public:
  Adoption() : state_(PyGILState_Ensure()) { is_adopted = true; }
  Adoption(const Adoption&) = delete;
  Adoption& operator=(const Adoption&) = delete;
  ~Adoption() {
    if (const Callback callback; callback) PyGILState_Release(state_);
  }

 private:
  PyGILState_STATE state_;
};

bool is_array(nb::handle value) { return nb::hasattr(value, "__dlpack__"); }

bool still_the_examples(const Batch& batch, std::string_view field, nb::handle values) try {
  if (!PyList_Check(values.ptr()) || nb::len(values) != batch.size()) return false;
  for (std::size_t row = 0; const TensorExample& example : batch.examples(field)) {
    if (to_tensor(values[row++]) != example.data) return false;
  }
  return true;
} catch (const Error&) {
  return false;
} catch (const nb::python_error& error) {
  if (!error.matches(PyExc_Exception)) throw;
  return false;
}

Tensor as_tensor(const PythonStageOptions& options, const Framework& framework, nb::handle value) {
  const bool numbers = is_numpy(value) && numpy_dtype(value) != DType{} && !is_text(numpy_dtype(value));
  const bool feeds_built_in = !options.later_fields.empty();
  if (is_array(value) && (is_numpy(value) ? numbers && (feeds_built_in || !framework.is_numpy()) : feeds_built_in)) {
    return to_tensor(value);
  }
  return {DType::bytes, {}, std::span<const std::byte>(), Blob::make<Passenger>(share(value))};
}

void apply(const PythonStageOptions& options, LoadedBatch loaded, Batch& batch) {
  const nb::object function = nb::handle(options.weak_function.get())();
  if (function.is_none()) fail(ErrorCode::invalid_argument, "the loader is gone");
  auto& framework = nb::cast<Framework&>(nb::handle(options.framework.get()));
  const Batch before = batch;
  const nb::object given = framework.convert(std::move(loaded));
  const auto originals = nb::steal<nb::dict>(PyDict_Copy(given.ptr()));
  const nb::object returned = call_user(function, given);
  auto results = nb::cast<nb::dict>(returned[0]);
  auto rearranged = nb::cast<nb::set>(returned[1]);

  nb::set kept;
  for (const auto& [name, tensor] : before.entries()) {
    const nb::object key = nb::cast(name);
    if (!results.contains(key)) {
      batch.erase(name);
    } else if (const nb::object value = results[key]; value.is(originals[key]) && !rearranged.contains(key)) {
      // A stacked array shares the batch's bytes, so a change in place is already there.
      const bool shared = tensor.defined() && tensor.writable() && dtype_info(tensor.dtype()).bits >= 8;
      if (shared ||
          (!tensor.defined() && options.later_fields.contains(name) && still_the_examples(before, name, value)))
        kept.add(key);
    }
  }
  for (const auto [key, value] : results) {
    if (kept.contains(key)) continue;
    const auto name = nb::cast<std::string>(key);
    if (!options.fed_fields.contains(name) || !(PyList_Check(value.ptr()) || PyTuple_Check(value.ptr()))) {
      batch.set(name, as_tensor(options, framework, value));
    } else {
      in_context([&] { batch.set_examples(name, to_examples(value)); }, "stage ", options.name);
    }
  }
}

void run(const PythonStageOptions& options, Batch& batch) {
  LoadedBatch loaded(batch, options.views);
  const bool consumer = is_pythons_thread();
  with_gil([&] {
    if (!consumer) thread_local const Adoption adoption;
    const Call call(options.framework.get());
    try {
      apply(options, std::move(loaded), batch);
    } catch (const nb::python_error& error) {
      const Raised raised(share(error.value()));
      // Ctrl-C can land in a later step's stage, and must not wait for that step.
      if (consumer && error.matches(PyExc_KeyboardInterrupt)) interrupt_with(raised);
      throw Raised(raised);
    }
  });
}

}  // namespace

Stage python_stage(PythonStageOptions given) {
  const auto options = std::make_shared<const PythonStageOptions>(std::move(given));
  return {options->name, [options](Batch& batch) {
            if (options->runs_in_loop || !is_pythons_thread()) return run(*options, batch);
            // Settings of the loop's thread, such as autocast, would reach only the batches that it happens to make.
            batch = run_on_stand_in([options, own = std::move(batch)] mutable {
              run(*options, own);
              return std::move(own);
            });
          }};
}

PyObject* running_stage() { return running; }

void wait_for_stages(PyObject* framework) {
  wait_while([&] { return calls().contains({framework, process_generation()}); });
}

}  // namespace stoker::python
