#pragma once

#include <memory>

#include "datasets/format/format.h"
#include "datasets/io/stream.h"

namespace stoker {

// Tokens end to end, bare or after llm.c's header.
Format tokens_format();
// Megatron's .bin, with the .idx that says where its sequences lie.
Format megatron_format();

std::unique_ptr<Source> read_tokens(std::unique_ptr<Stream> stream, const SourceOptions& options);
std::unique_ptr<Source> read_megatron(std::unique_ptr<Stream> tokens, SharedBytes index);

}  // namespace stoker
