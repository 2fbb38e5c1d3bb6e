#include "python/native/python_stage.h"

#include <nanobind/stl/string.h>

#include <utility>

#include "lib/tensor/message.h"
#include "python/native/arrays.h"
#include "python/native/values.h"

namespace stoker::python {
namespace {

thread_local PyObject* running = nullptr;

bool is_array(nb::handle value) { return nb::hasattr(value, "__dlpack__"); }

bool still_the_examples(const Batch& batch, std::string_view name, nb::handle values) {
  if (!nb::isinstance<nb::list>(values) || nb::len(values) != batch.size()) return false;
  std::size_t row = 0;
  for (const TensorExample& example : batch.examples(name)) {
    const nb::object value = values[row++];
    if (is_array(value) ? to_tensor(value) != example.data : example.data.shape().rank() > 0) return false;
  }
  return true;
}

Tensor as_tensor(const PythonStageOptions& options, const Framework& framework, nb::handle value) {
  const bool numbers = is_numpy(value) && numpy_dtype(value) != DType{} && !is_text(numpy_dtype(value));
  if (is_array(value) &&
      (is_numpy(value) ? numbers && (options.feeds_built_in || !framework.is_numpy()) : options.feeds_built_in)) {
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
  auto results = nb::cast<nb::dict>(call_user(function, given));

  nb::set kept;
  for (const auto& [name, tensor] : before.entries()) {
    const nb::object key = nb::cast(name);
    if (!results.contains(key)) {
      batch.erase(name);
    } else if (const nb::object value = results[key]; value.is(originals[key])) {
      // A stacked array shares the batch's bytes, so a change in place is already there.
      const bool shared = tensor.defined() && tensor.writable() && dtype_info(tensor.dtype()).bits >= 8;
      if (shared || (!tensor.defined() && options.feeds_built_in && still_the_examples(before, name, value)))
        kept.add(key);
    }
  }
  for (const auto [key, value] : results) {
    if (!kept.contains(key)) batch.set(nb::cast<std::string>(key), as_tensor(options, framework, value));
  }
}

}  // namespace

Stage python_stage(PythonStageOptions options) {
  std::string name = options.name;
  return {std::move(name), [options = std::move(options)](Batch& batch) {
            LoadedBatch loaded(batch, options.views);
            const bool consumer = PyGILState_GetThisThreadState() != nullptr;
            with_gil([&] {
              struct Restore {
                PyObject* outer;
                ~Restore() { running = outer; }
              } const restore{std::exchange(running, options.framework.get())};
              try {
                apply(options, std::move(loaded), batch);
              } catch (const nb::python_error& error) {
                const Raised raised(share(error.value()));
                // Ctrl-C can land in a later step's stage, and must not wait for that step.
                if (consumer && error.matches(PyExc_KeyboardInterrupt)) interrupt_with(raised);
                throw Raised(raised);
              }
            });
          }};
}

PyObject* running_stage() { return running; }

}  // namespace stoker::python
