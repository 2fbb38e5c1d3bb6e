#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "stoker/source.h"

// A shell, like Python's `sorted`, lists part-10 before part-2, and a pattern does not.
namespace stoker {

// Puts such lists in natural order, where they have no name. Any other order is the user's own, and stays.
void undo_shell_order(std::vector<Input>& inputs);

// For two lists of as many paths, whose rows will stand side by side. Throws if they are the same parts in those two
// orders, and warns if they share parts and still differ.
void check_pairing(std::span<const std::string> left, std::span<const std::string> right,
                   const std::function<void(const std::string&)>& warn);

}  // namespace stoker
