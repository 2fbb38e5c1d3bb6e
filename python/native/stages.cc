#include "stoker/stages.h"

#include <nanobind/stl/pair.h>

#include "python/native/bindings.h"
#include "python/native/options.h"

namespace stoker::python {
namespace {

using stages::ImageOptions;

// Every built-in stage's options are among these.
ImageOptions image_options(const Options& given) {
  ImageOptions options;
  if (!given.get("layout").is_none()) given.read("layout", options.layout.emplace(), {"hwc", "chw"});
  std::optional<std::pair<std::int64_t, std::int64_t>> crop;
  given.read("crop", crop);
  if (crop) options.crop = stages::Size{crop->first, crop->second};
  given.read("padding", options.padding);
  given.read("flip", options.flip);
  given.read("channels", options.channels);
  if (!given.get("to").is_none()) given.read("to", options.to.emplace(), {"hwc", "chw"});
  given.read("mean", options.mean);
  given.read("std", options.std);
  given.read("scale", options.scale);
  given.read("dtype", options.dtype);
  given.read("stream", options.stream);
  given.read("draws", options.draws);
  return options;
}

Stage make_stage(const std::string& kind, const std::string& field, nb::dict keywords) {
  const ImageOptions options = image_options(Options(std::move(keywords)));
  if (kind == "cast") return stages::cast(field, options.dtype.value());
  if (kind == "random_crop") return stages::random_crop(field, options.crop.value(), options.padding, options.layout);
  if (kind == "random_flip") return stages::random_flip(field, options.flip, options.layout);
  if (kind == "permute_channels") return stages::permute_channels(field, options.channels, options.layout);
  if (kind == "channels_first") return stages::channels_first(field, options.layout);
  if (kind == "normalize") return stages::normalize(field, options.mean, options.std, options.scale, options.layout);
  return stages::image(field, options);
}

}  // namespace

void bind_stages(nb::module_& module) { nb::class_<Stage>(module, "Stage").def_static("make", &make_stage); }

}  // namespace stoker::python
