#pragma once

#include "python/native/options.h"
#include "stoker/loader_options.h"
#include "stoker/loader_state.h"

namespace stoker::python {

// Python stages get arrays of `framework`.
LoaderOptions loader_options(const Options& given, nb::handle framework);

nb::dict from_state(const LoaderState& state);
LoaderState to_state(const nb::dict& state);

}  // namespace stoker::python
