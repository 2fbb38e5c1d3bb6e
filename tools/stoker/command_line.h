#pragma once

#include <string>
#include <variant>
#include <vector>

#include "tools/stoker/commands.h"

namespace stoker::tool {

// The command, or else the exit code, once it has printed the help, the version or what is wrong.
std::variant<Command, int> parse_command_line(const std::vector<std::string>& args);

}  // namespace stoker::tool
