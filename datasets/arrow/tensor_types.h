#pragma once

#include "datasets/arrow/input_array.h"
#include "datasets/arrow/slots.h"

namespace stoker::arrow {

// If the array is of a tensor type, adds its dimensions to `slots`, and returns the array of its elements.
// Those types are Arrow's two canonical ones, Hugging Face's Array2D to Array5D, and what to_arrow marks.
std::optional<InputArray> enter_tensor(const InputArray& array, Slots& slots);

}  // namespace stoker::arrow
