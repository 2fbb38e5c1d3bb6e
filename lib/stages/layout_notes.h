#pragma once

#include <optional>
#include <string_view>

#include "stoker/batch.h"
#include "stoker/stages.h"

// How an image stage tells later ones the layout in which it has left a field of a batch.
namespace stoker::stages {

void note_layout(Batch& batch, std::string_view field, const Shape& row, std::optional<Layout> layout);
// The last that was noted, if the rows still have the shape that they had then.
std::optional<Layout> noted_layout(const Batch& batch, std::string_view field, const Shape& row);

}  // namespace stoker::stages
