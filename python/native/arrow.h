#pragma once

#include "python/native/gil.h"
#include "stoker/arrow.h"

// Arrow's PyCapsule interface.
namespace stoker::python {

// It lives as long as the capsule.
ArrowArrayStream* stream_in(const nb::capsule& capsule);
nb::capsule stream_of(const Dataset& dataset);

}  // namespace stoker::python
