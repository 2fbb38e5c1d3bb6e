#pragma once

#include <set>
#include <string>

#include "python/native/batch.h"
#include "stoker/stage.h"

namespace stoker::python {

struct PythonStageOptions {
  std::string name;
  // Gives the function, a `_PythonStage`. It is weak so that Python can collect a loader that its own stage refers to.
  SharedObject weak_function;
  SharedObject framework;
  bool views = false;
  // Those of the built-in stages that come later, which need tensors where this one leaves arrays.
  std::set<std::string> later_fields{};
  // Whether it runs on the loop's own thread, which it otherwise never does.
  bool runs_in_loop = false;
  // Those of them that come before the next Python stage, which need examples where this one leaves lists.
  std::set<std::string> fed_fields{};
};

Stage python_stage(PythonStageOptions given);

// The framework of the stage that this thread is running, which stands for its loader; or else null.
PyObject* running_stage();
// Until no thread is inside a stage of that loader, even one that an interrupt has left to finish by itself.
void wait_for_stages(PyObject* framework);

}  // namespace stoker::python
