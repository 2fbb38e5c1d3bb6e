#pragma once

#include <string>
#include <vector>

namespace stoker {

// The `stoker` command. `args` lacks the program's name. Returns the exit code: 0 done, 1 bad data or a
// failed operation, 2 bad usage. While it runs it handles SIGINT, SIGTERM and SIGHUP: it clears up, then
// ends the process by that signal.
int run(const std::vector<std::string>& args);

}  // namespace stoker
