#pragma once

#include <functional>

#include "stoker/batch.h"

namespace stoker::python {

// Runs `work` on a thread that is kept for the calling one, and waits for it. Call it without the GIL.
// An interrupt ends the wait but not the work, which must therefore own what it uses.
Batch run_on_stand_in(std::move_only_function<Batch()> work);

}  // namespace stoker::python
