#pragma once

#include "datasets/format/format.h"

namespace stoker {

// Tokens end to end, bare or after llm.c's header.
Format tokens_format();
// Megatron's .bin, with the .idx that says where its sequences lie.
Format megatron_format();

}  // namespace stoker
