#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "stoker/tensor.h"

// Values as JSON text.
namespace stoker {

// `text` is UTF-8.
void spell_string(std::string_view text, std::string& out);

// Bytes become a string in Base64, and a complex number a list of its two parts.
void spell_element(const Tensor& tensor, std::int64_t index, std::string& out);

}  // namespace stoker
