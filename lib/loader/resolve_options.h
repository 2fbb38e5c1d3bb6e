#pragma once

#include "stoker/loader_options.h"

namespace stoker {

// Checks the options, and fills in those that depend on the machine and on the launcher's environment.
LoaderOptions resolve_options(LoaderOptions options);

// The share of each step's rows that the ranks on this machine take, as far as the launcher's environment tells.
double find_machine_share(int world_size);

}  // namespace stoker
