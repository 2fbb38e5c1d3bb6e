#pragma once

#include "stoker/loader_options.h"

namespace stoker {

// Checks the options, and fills in those that depend on the machine and on the launcher's environment.
LoaderOptions resolve_options(LoaderOptions options);

// The share of the job's processes that the launcher has started on this machine, or 0 if it does not say.
double share_of_job_on_machine();

}  // namespace stoker
