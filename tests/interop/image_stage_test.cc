#include <array>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>

#include "tests/support/fixtures.h"

namespace stoker::testing {
namespace {

using stages::ImageOptions;
using stages::Layout;

Dataset images(Folder& folder, DType dtype, const std::vector<Shape>& shapes) {
  std::mt19937_64 random(1);
  std::vector<TensorMap> rows;
  for (const Shape& shape : shapes) {
    const Tensor image = Tensor::zeros(dtype, shape);
    for (std::int64_t i = 0; i < image.size(); ++i)
      static_cast<void>(write_number(dtype, image.mutable_bytes().data(), i, random() % 256));
    rows.push_back({{"x", image}, {"mask", image}});
  }
  return folder.write(rows);
}

// The largest gap between a result and what the options say, worked out one element at a time.
double error_of(const Tensor& result, const Tensor& image, const ImageOptions& options, const Tensor& draws) {
  const auto height_width_channels = [](const Shape& s, Layout layout) {
    return layout == Layout::hwc ? std::array{s[0], s[1], s[2]} : std::array{s[1], s[2], s[0]};
  };
  const auto element = [&](const Tensor& tensor, Layout layout, std::int64_t y, std::int64_t x, std::int64_t c) {
    const auto [height, width, channels] = height_width_channels(tensor.shape(), layout);
    if (y < 0 || x < 0 || y >= height || x >= width) return 0.0;
    const std::int64_t index = layout == Layout::hwc ? (y * width + x) * channels + c : (c * height + y) * width + x;
    return read_number(tensor.dtype(), tensor.bytes().data(), index).as_double();
  };
  const auto draw = draws.values<std::int64_t>();
  const Layout from = options.layout.value_or(Layout::hwc);
  const Layout to = options.to.value_or(from);
  const auto [height, width, channels] = height_width_channels(result.shape(), to);
  double error = 0;
  for (std::int64_t i = 0; i < height * width * channels; ++i) {
    const std::int64_t y = i / channels / width;
    const std::int64_t x = i / channels % width;
    const std::int64_t c = i % channels;
    double value = element(image, from, draw[0] + y, draw[1] + (draw[2] != 0 ? width - 1 - x : x),
                           options.channels.empty() ? c : options.channels[c]);
    if (!options.mean.empty()) value = (value / 255 - options.mean[c]) / options.std[c];
    error = std::max(error, std::abs(element(result, to, y, x, c) - value));
  }
  return error;
}

TEST_CASE("the image stage agrees with a plain loop under random options") {
  Folder folder;
  for (int seed = 0; seed < 120; ++seed) {
    CAPTURE(seed);
    std::mt19937_64 random(seed);
    const auto from = [&](std::int64_t low, std::int64_t high) {
      return low + static_cast<std::int64_t>(random() % (high - low + 1));
    };
    const auto layout = [&] { return from(0, 1) == 0 ? Layout::hwc : Layout::chw; };
    const DType dtype =
        std::array{DType::uint8, DType::uint8, DType::uint8, DType::int16, DType::float32, DType::int64}[from(0, 5)];
    ImageOptions options{.layout = layout(), .flip = from(0, 1) * 0.5, .to = layout(), .draws = "draws"};
    const stages::Size size{from(1, 40), from(1, 80)};
    const std::int64_t stored = from(1, 5);
    if (from(0, 2) > 0) {
      options.padding = from(0, 1) * from(1, 9);
      options.crop = {from(1, size.height + options.padding), from(1, size.width + options.padding)};
    }
    for (std::int64_t c = from(0, 1) * from(1, 5); c > 0; --c) options.channels.push_back(from(0, stored - 1));
    const std::int64_t channels = options.channels.empty() ? stored : std::ssize(options.channels);
    for (std::int64_t c = from(0, 1) * channels; c > 0; --c) {
      options.mean.push_back(from(400, 500) / 1000.0);
      options.std.push_back(from(220, 300) / 1000.0);
      if (dtype != DType::uint8) options.scale = 1.0 / 255;
    }
    std::vector<Shape> shapes;
    for (std::int64_t row = 0, ragged = options.crop ? from(0, 1) : 0; row < 3; ++row) {
      const std::int64_t height = size.height + ragged * row;
      const std::int64_t width = size.width + 2 * ragged * row;
      shapes.push_back(options.layout == Layout::hwc ? Shape{height, width, stored} : Shape{stored, height, width});
    }

    const Dataset data = images(folder, dtype, shapes);
    const Batch batch = epoch_of(data, {.batch_size = 3,
                                        .shuffle = Shuffle::global,
                                        .seed = random(),
                                        .collate = from(0, 1) == 0 ? Collate::views : Collate::stack,
                                        .stages = {stages::image("x", options)}})[0];
    const Tensor result = batch.tensor("x");
    const auto [height, width] = options.crop.value_or(size);
    REQUIRE(result.shape() ==
            (options.to == Layout::hwc ? Shape{3, height, width, channels} : Shape{3, channels, height, width}));
    REQUIRE(result.dtype() == (options.mean.empty() ? dtype : DType::float32));
    for (int row = 0; row < 3; ++row) {
      REQUIRE(error_of(result[row], data[batch.indices()[row]]["x"], options, batch.tensor("draws")[row]) < 1e-6);
    }
  }
}

TEST_CASE("the single steps give what the fused stage gives, at any thread count") {
  Folder folder;
  const Dataset data = images(folder, DType::uint8, std::vector<Shape>(12, {50, 60, 3}));
  const std::vector<double> mean{0.485, 0.456, 0.406};
  const std::vector<double> deviation{0.229, 0.224, 0.225};
  const DType dtype = GENERATE(DType::float32, DType::float16, DType::bfloat16);
  const ImageOptions all{.crop = stages::Size{40, 48},
                         .padding = 2,
                         .flip = 0.5,
                         .channels = {2, 1, 0},
                         .to = Layout::chw,
                         .mean = mean,
                         .std = deviation,
                         .dtype = dtype};
  const auto fused = epoch_of(data, {.batch_size = 4, .stages = {stages::image("x", all)}, .threads = 1});
  const auto steps = epoch_of(data, {.batch_size = 4,
                                     .stages = {stages::random_crop("x", {40, 48}, 2), stages::random_flip("x"),
                                                stages::permute_channels("x", {2, 1, 0}), stages::channels_first("x"),
                                                stages::normalize("x", mean, deviation), stages::cast("x", dtype)},
                                     .threads = 4});
  for (int step = 0; step < 3; ++step) CHECK(fused[step].tensor("x") == steps[step].tensor("x"));
}

TEST_CASE("crops and flips are even, shared by an image and its mask, and new in each epoch and stream") {
  Folder folder;
  const Dataset data = images(folder, DType::uint8, std::vector<Shape>(3600, {3, 4}));
  const ImageOptions options{.crop = stages::Size{3, 4}, .padding = 1, .flip = 0.5, .draws = "draws"};
  ImageOptions other = options;
  other.stream = 1;
  Loader loader(data, {.batch_size = 3600, .stages = {stages::image("x", options), stages::image("mask", options)}});
  std::vector<Batch> epochs;
  for (int epoch = 0; epoch < 2; ++epoch) {
    for (const Batch& batch : loader) epochs.push_back(batch);
  }
  CHECK(epochs[0].tensor("x").shape() == Shape{3600, 3, 4});
  CHECK(epochs[0].tensor("x") == epochs[0].tensor("mask"));
  CHECK(epochs[0].tensor("draws") != epochs[1].tensor("draws"));
  CHECK(epochs[0].tensor("draws") !=
        epoch_of(data, {.batch_size = 3600, .stages = {stages::image("x", other)}})[0].tensor("draws"));

  std::array<int, 18> counts{};
  for (const TensorExample& example : epochs[0].examples("draws")) {
    const auto draw = example.data.values<std::int64_t>();
    ++counts.at((draw[0] + 1) * 6 + (draw[1] + 1) * 2 + draw[2]);
  }
  for (const int count : counts) CHECK(std::abs(count - 200) < 60);  // Over four standard deviations.
}

TEST_CASE("a target that is made between two crops stays aligned with its image") {
  Folder folder;
  const Dataset data = images(folder, DType::uint8, std::vector<Shape>(50, {8, 8, 3}));
  const Stage copy{"copy", [](Batch& batch) { batch.set("y", batch.tensor("x")); }};
  const Batch batch =
      epoch_of(data, {.batch_size = 50,
                      .stages = {stages::random_crop("x", {6, 6}), copy, stages::random_crop("x", {4, 4}),
                                 stages::random_crop("y", {4, 4})}})[0];
  CHECK(batch.tensor("x") == batch.tensor("y"));
}

TEST_CASE("a stage knows the layout that an earlier one left, even where the shape does not show it") {
  Folder folder;
  const Dataset data = images(folder, DType::uint8, {{4, 4, 3}});
  CHECK(epoch_of(data, {.stages = {stages::channels_first("x"), stages::random_flip("x", 1)}})[0].tensor("x") ==
        epoch_of(data, {.stages = {stages::image("x", {.flip = 1, .to = Layout::chw})}})[0].tensor("x"));
}

TEST_CASE("a stage's examples of many sizes reach a crop, and stack only if they are of one") {
  Folder folder;
  const Dataset data = images(folder, DType::uint8, {{4, 4, 3}, {5, 6, 3}});
  const Stage crop = stages::random_crop("x", {3, 3});
  const Stage copy{"copy", [](Batch& batch) { batch.set_examples("x", batch.examples("mask")); }};
  const Batch cropped = epoch_of(data, {.batch_size = 2, .stages = {crop}})[0];
  CHECK(epoch_of(data, {.batch_size = 2, .stages = {copy, crop}})[0].tensor("x") == cropped.tensor("x"));

  Batch batch = cropped;
  batch.set_examples("y", cropped.examples("x"));
  CHECK(batch.tensor("y") == cropped.tensor("x"));
  CHECK_FALSE(cropped.contains("y"));
  ++batch.tensor("y").mutable_values<std::uint8_t>()[0];
  CHECK(batch.tensor("y") != cropped.tensor("x"));
  batch.set_examples("y", {data[1]["x"], Tensor()});
  CHECK(batch[0]["y"] == data[1]["x"]);
  CHECK(batch.present("y") == Tensor::of({true, false}));
  CHECK_THROWS_WITH(batch.tensor("y"), ContainsSubstring("row 1 without a value"));
  batch.set_examples("y", batch.examples("mask"));
  CHECK_THROWS_WITH(batch.tensor("y"), ContainsSubstring("shapes [4,4,3] and [5,6,3]"));
  CHECK_THROWS_WITH(batch.set_examples("y", {data[0]["x"]}), ContainsSubstring("1 values in a batch of 2"));
  CHECK_THROWS_WITH(batch.set_examples("y", {data[0]["x"], data[0]["x"][0]}), ContainsSubstring("one dtype and rank"));
}

TEST_CASE("normalize takes vectors, and loses nothing to a large mean") {
  Folder folder;
  const Dataset data =
      folder.write(std::vector<TensorMap>(700, {{"x", Tensor::of<std::int64_t>({1'700'000'001, 5, 0})}}));
  const Batch batch = epoch_of(data, {.batch_size = 700, .stages = {stages::normalize("x", {1.7e9, 1, 1}, {2})}})[0];
  CHECK(batch.examples("x") == TensorExampleVector(700, Tensor::of({0.5F, 2.F, -0.5F})));
}

TEST_CASE("normalize keeps an infinity, and refuses to make one") {
  Folder folder;
  const Dataset data = folder.write({{{"x", Tensor::of({HUGE_VALF, 3e38F})}}});
  CHECK(epoch_of(data, {.stages = {stages::normalize("x", {0}, {2})}})[0][0]["x"] == Tensor::of({HUGE_VALF, 1.5e38F}));
  CHECK_THROWS_WITH(epoch_of(data, {.stages = {stages::normalize("x", {0}, {0.5})}}),
                    ContainsSubstring("does not fit"));
}

TEST_CASE("a rank's empty batch passes through the image stage") {
  Folder folder;
  const Dataset data = images(folder, DType::uint8, {{4, 4, 3}, {GENERATE(4, 5), 4, 3}});
  const auto batches =
      epoch_of(data, {.stages = {stages::image("x", {.crop = stages::Size{2, 2}, .to = Layout::chw, .mean = {0.5}})},
                      .rank = 2,
                      .world_size = 3,
                      .allow_empty = true});
  CHECK(batches.at(0).tensor("x") == Tensor::zeros(DType::float32, {0, 3, 2, 2}));
}

TEST_CASE("padding is never taken for pixels") {
  Folder folder;
  const Dataset data = images(folder, DType::uint8, {{2, 2}, {6, 6}});
  const Stage crop = stages::random_crop("x", {2, 2});
  const Stage flip = stages::random_flip("x");
  const Stage cast = stages::cast("x", DType::float32);
  const Stage idle{"idle", [](Batch&) {}};
  LoaderOptions options{.batch_size = 2, .collate = GENERATE(Collate::views, Collate::stack), .pad = {{"x", 0}}};
  for (const std::vector<Stage>& steps : std::vector<std::vector<Stage>>{
           {crop}, {flip}, {stages::normalize("x", {0.5}, {0.2})}, {cast, crop}, {idle, flip}, {idle, cast, flip}}) {
    options.stages = steps;
    CHECK_THROWS_WITH(epoch_of(data, options), ContainsSubstring("out of `pad`"));
  }
  options.stages = {cast};
  CHECK(epoch_of(data, options)[0][0]["x"].shape() == Shape{2, 2});
  options.pad.clear();
  options.stages = {crop, stages::random_flip("x", 0)};
  CHECK(epoch_of(data, options)[0].tensor("x")[0] == data[0]["x"]);
}

TEST_CASE("rows that look channels-first need a layout") {
  Folder folder;
  const Dataset data = images(folder, DType::uint8, {{3, 32, 32}});
  for (const Stage& stage : {stages::image("x", {.crop = stages::Size{8, 8}, .padding = 4}), stages::random_flip("x"),
                             stages::random_crop("x", {2, 2}), stages::permute_channels("x", {2, 1, 0}),
                             stages::channels_first("x"), stages::normalize("x", {0.5}, {0.2})}) {
    CHECK_THROWS_WITH(epoch_of(data, {.stages = {stage}}), ContainsSubstring("Set `layout`"));
  }
  const auto cropped = [&](Layout layout) {
    return epoch_of(data, {.stages = {stages::random_crop("x", {8, 8}, 4, layout)}})[0].tensor("x").shape();
  };
  CHECK(cropped(Layout::chw) == Shape{1, 3, 8, 8});
  CHECK(cropped(Layout::hwc) == Shape{1, 8, 8, 32});
}

TEST_CASE("image options that make no sense, or do not suit the field, are refused by name") {
  Folder folder;
  const Dataset data = images(folder, DType::uint8, {{4, 4, 3}, {4, 5, 3}});
  const auto [options, cause] = GENERATE(table<ImageOptions, std::string>({
      {{.crop = stages::Size{0, 1}}, "sides of a crop"},
      {{.padding = 1}, "padding needs a crop"},
      {{.flip = 1.5}, "chance"},
      {{.std = {0}}, "std must be"},
      {{.dtype = DType::int8}, "cast stage"},
      {{.flip = 0.5}, "Crop them first"},
      {{.crop = stages::Size{2, 2}, .draws = "mask"}, "must name a new field"},
      {{.crop = stages::Size{4, 5}}, "stage image of field \"x\": row 0: a row of shape [4,4,3] is too small"},
      {{.crop = stages::Size{2, 2}, .channels = {3}}, "3 channels"},
      {{.crop = stages::Size{2, 2}, .mean = {0.5, 0.5}}, "has 2 values"},
      {{.crop = stages::Size{2, 2}, .mean = {123.7}}, "Set scale to 1"},
  }));
  const ImageOptions& given = options;
  CHECK_THROWS_WITH(epoch_of(data, {.batch_size = 2, .stages = {stages::image("x", given)}}), ContainsSubstring(cause));
}

}  // namespace
}  // namespace stoker::testing
