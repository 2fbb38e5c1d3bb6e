#pragma once

#include "stoker/loader_options.h"

namespace stoker {

// Checks the options, and fills in those that depend on the machine and on the launcher's environment.
LoaderOptions resolve_options(LoaderOptions options);

}  // namespace stoker
