#include <memory>
#include <utility>

#include "lib/stages/field_rows.h"
#include "lib/stages/image_plan.h"
#include "lib/stages/layout_notes.h"
#include "lib/tensor/message.h"
#include "lib/tensor/write_once.h"
#include "stoker/stages.h"

namespace stoker::stages {
namespace {

std::vector<Picture> pictures_of(const Batch& batch, const FieldRows& rows, const ImageOptions& options,
                                 const ImagePlan& plan) {
  std::vector<Picture> pictures;
  pictures.reserve(rows.size());
  if (rows.stacked.defined() && rows.size() > 0) {
    const Size size = plan.size_of(options, rows.shape());
    const std::span<const std::byte> all = rows.stacked.bytes();
    const std::size_t stride = all.size() / rows.size();
    for (std::int64_t row = 0, end = rows.size(); row < end; ++row)
      pictures.push_back({all.data() + row * stride, size});
  }
  for (const Tensor& row : rows.apart) {
    try {
      pictures.push_back({row.bytes().data(), plan.size_of(options, row.shape())});
    } catch (const Error& error) {
      fail(error.code(), "row ", batch.indices()[pictures.size()], ": ", error.what());
    }
  }
  return pictures;
}

Tensor draws_of(const Batch& batch, const std::vector<Window>& windows) {
  Tensor draws = batch.allocate(DType::int64, {std::ssize(windows), 3});
  auto out = draws.mutable_values<std::int64_t>().begin();
  for (const Window& window : windows) {
    for (const std::int64_t value : {window.top, window.left, std::int64_t{window.flipped}}) *out++ = value;
  }
  return draws;
}

// Each picture is arranged into a buffer that stays in the cache, and rescaled from there.
void render(const ImagePlan& plan, const std::vector<Picture>& pictures, const std::vector<Window>& windows,
            std::span<std::byte> out) {
  const Arrangement& how = plan.arrangement;
  const std::size_t stride = out.size() / pictures.size();
  Blob scratch = Blob::allocate(how.scratch_size());
  Blob arranged = Blob::allocate(plan.rescaler ? how.elements() * how.element_size : 0);
  for (std::size_t row = 0; row < pictures.size(); ++row) {
    auto* const to = plan.rescaler ? static_cast<std::byte*>(arranged.raw()) : &out[row * stride];
    arrange(how, pictures[row], windows[row], static_cast<std::byte*>(scratch.raw()), to);
    if (plan.rescaler) plan.rescaler->apply(to, &out[row * stride], how.elements());
  }
}

// For when no element moves.
void rescale_rows(const Rescaler& rescaler, const FieldRows& rows, std::span<std::byte> out) {
  if (rows.stacked.defined()) rescaler.apply(rows.stacked.bytes().data(), out.data(), rows.stacked.size());
  for (std::size_t row = 0; row < rows.apart.size(); ++row) {
    const Tensor& values = rows.apart[row];
    rescaler.apply(values.bytes().data(), &out[out.size() / rows.apart.size() * row], values.size());
  }
}

// The first batch's plan mostly suits the others. For a long vector it takes longer to make than to use.
void apply(const ImageOptions& options, const WriteOnce<ImagePlan>& first_plan, Batch& batch,
           const std::string& field) {
  if (!options.crop && is_unstacked_ragged(batch, field))
    fail(ErrorCode::mismatch,
         "its rows differ in size. Crop them first; or, to normalize sequences, set `flat` for it.");
  if (!options.draws.empty() && batch.contains(options.draws) && batch.field(options.draws) != nullptr)
    fail(ErrorCode::invalid_argument, "`draws` must name a new field, not ", in_quotes(options.draws));
  const FieldRows rows(batch, field, options.crop.has_value());
  if (has_padding(batch, field, rows)) {
    fail(ErrorCode::mismatch, "its padding would be taken for pixels. Leave the field out of `pad`, ",
         "and give its rows one size with a crop.");
  }
  const std::optional<Layout> layout = options.layout ? options.layout : noted_layout(batch, field, rows.shape());
  const ImageType input{rows.dtype(), rows.shape(), layout};
  if (first_plan.get() == nullptr) first_plan.offer(std::make_unique<ImagePlan>(options, input));
  std::optional<ImagePlan> other_plan;
  const ImagePlan& plan = first_plan.get()->input == input ? *first_plan.get() : other_plan.emplace(options, input);
  const bool random = options.crop || options.flip > 0 || !options.draws.empty();
  if (random && rows.size() != std::ssize(batch)) {
    fail(ErrorCode::mismatch, "crops and flips need an image for each of the batch's ", batch.size(), " rows, not ",
         rows.size(), ". The field cannot be flat, and a stage that drops rows must come later.");
  }
  const Tensor result = batch.allocate(plan.dtype, plan.shape.stacked(rows.size()));
  if (plan.rescaler && !random && plan.arrangement.keeps_channels()) {
    rescale_rows(*plan.rescaler, rows, result.mutable_bytes());
  } else {
    const std::vector<Picture> pictures = pictures_of(batch, rows, options, plan);
    std::vector<Window> windows(pictures.size());
    for (std::size_t row = 0; random && row < windows.size(); ++row) {
      windows[row] = draw_window(options, pictures[row].size, batch.seed(row));
    }
    if (result.size() > 0) render(plan, pictures, windows, result.mutable_bytes());
    if (!options.draws.empty()) batch.set(options.draws, draws_of(batch, windows));
  }
  batch.set(field, result);
  note_layout(batch, field, plan.shape, options.to ? options.to : layout);
}

Stage image_stage(std::string name, std::string field, ImageOptions options) {
  check(options);
  if (!options.draws.empty() && options.draws == field) {
    fail(ErrorCode::invalid_argument, "`draws` must name a new field, not ", in_quotes(field));
  }
  return field_stage(std::move(name), std::move(field),
                     [options = std::move(options), plan = std::make_shared<WriteOnce<ImagePlan>>()](
                         Batch& batch, const std::string& it) { apply(options, *plan, batch, it); });
}

}  // namespace

Stage image(std::string field, ImageOptions options) {
  return image_stage("image", std::move(field), std::move(options));
}

Stage random_crop(std::string field, Size size, std::int64_t padding, std::optional<Layout> layout) {
  return image_stage("random_crop", std::move(field), {.layout = layout, .crop = size, .padding = padding});
}

Stage random_flip(std::string field, double chance, std::optional<Layout> layout) {
  return image_stage("random_flip", std::move(field), {.layout = layout, .flip = chance});
}

Stage permute_channels(std::string field, std::vector<std::int64_t> channels, std::optional<Layout> layout) {
  return image_stage("permute_channels", std::move(field), {.layout = layout, .channels = std::move(channels)});
}

Stage channels_first(std::string field, std::optional<Layout> layout) {
  return image_stage("channels_first", std::move(field), {.layout = layout, .to = Layout::chw});
}

Stage normalize(std::string field, std::vector<double> mean, std::vector<double> std, std::optional<double> scale,
                std::optional<Layout> layout) {
  return image_stage("normalize", std::move(field),
                     {.layout = layout, .mean = std::move(mean), .std = std::move(std), .scale = scale});
}

}  // namespace stoker::stages
