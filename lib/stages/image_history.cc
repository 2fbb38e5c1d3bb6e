#include "lib/stages/image_history.h"

#include <string>
#include <utility>

#include "lib/loader/batch_data.h"

namespace stoker::stages {
namespace {

struct Step {
  std::string field;
  std::uint64_t stream;
  bool crops;
  bool flips;
  Shape row;
  std::optional<Layout> layout;
  Blob earlier;  // Another step, or empty.
};

}  // namespace

ImageHistory::ImageHistory(const Batch& batch, std::string_view field, const Shape& row, std::uint64_t stream) {
  bool is_last = true;
  for (const Blob* link = &BatchData::of(batch).notes; !link->empty(); link = &link->get<Step>().earlier) {
    const Step& step = link->get<Step>();
    if (step.field != field) continue;
    if (std::exchange(is_last, false) && step.row == row) layout = step.layout;
    if (step.stream == stream && step.crops) ++crops;
    if (step.stream == stream && step.flips) ++flips;
  }
}

void ImageHistory::add(Batch& batch, std::string_view field, const ImageOptions& options, const Shape& row,
                       std::optional<Layout> layout) {
  Blob& notes = BatchData::to_change(batch).notes;
  notes = Blob::make<Step>(
      Step{std::string(field), options.stream, options.crop.has_value(), options.flip > 0, row, layout, notes});
}

}  // namespace stoker::stages
