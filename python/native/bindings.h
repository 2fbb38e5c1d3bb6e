#pragma once

#include "python/native/gil.h"

// Each adds its part of stoker._native, which the package wraps. python/stoker/_native.pyi describes them.
namespace stoker::python {

void bind_batch(nb::module_& module);
void bind_dataset(nb::module_& module);
void bind_files(nb::module_& module);
void bind_loader(nb::module_& module);
void bind_maintenance(nb::module_& module);
void bind_profile(nb::module_& module);
void bind_stages(nb::module_& module);
void bind_tensor_proto(nb::module_& module);
void bind_writer(nb::module_& module);

}  // namespace stoker::python
