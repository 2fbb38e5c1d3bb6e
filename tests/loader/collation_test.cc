#include <catch2/generators/catch_generators.hpp>

#include "tests/support/fixtures.h"

namespace stoker::testing {
namespace {

Tensor matrix(std::int64_t height, std::int64_t width, const std::vector<int>& values) {
  return Tensor::of(values, {height, width});
}

Tensor int64s(const Rows& values) { return Tensor::of(values); }

Batch all_of(const Dataset& data, LoaderOptions options) {
  options.batch_size = data.size();
  return epoch_of(data, options).at(0);
}

TEST_CASE("every dtype stacks, and every kind of value comes back as an example") {
  std::mt19937_64 random(1);
  std::vector<TensorMap> rows(9);
  for (TensorMap& row : rows) {
    for (const DTypeInfo& info : all_dtypes()) {
      const std::string name(info.name);
      row.put(name + " scalar", random_tensor(info.dtype, {}, random));
      row.put(name + " fixed", random_tensor(info.dtype, {3, 1}, random));
      row.put(name + " empty", random_tensor(info.dtype, {0, 2}, random));
      row.put(name + " ragged", random_tensor(info.dtype, {static_cast<std::int64_t>(random() % 4), 3}, random));
      if (random() % 2 == 0) row.put(name + " optional", random_tensor(info.dtype, {2}, random));
    }
  }
  Folder folder;
  const Dataset data = folder.write(rows, {.shard_size = 5000});
  const Batch batch = all_of(data, {.shuffle = Shuffle::global, .collate = GENERATE(Collate::views, Collate::stack)});
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const TensorMap& row = rows[batch.indices()[i]];
    CHECK(batch[i] == row);
    for (const Field& field : data.schema()) {
      if (is_text(field.dtype) || field.optional || !field.shape.is_fixed()) continue;
      CAPTURE(field.name);
      CHECK(batch.tensor(field.name)[i] == row[field.name]);
    }
  }
}

TEST_CASE("a ragged field is padded as the options say") {
  Folder folder;
  const std::vector<TensorMap> rows{
      {{"x", Tensor::of({1, 2, 3})}}, {{"x", Tensor::of(std::vector<int>())}}, {{"x", Tensor::of({4})}}};
  const Dataset data = folder.write(rows);
  const Collate collate = GENERATE(Collate::views, Collate::stack);
  const auto padded = [&](LoaderOptions options) {
    options.collate = collate;
    const Batch batch = all_of(data, options);
    CHECK(batch.lengths("x") == int64s({3, 0, 1}));
    CHECK(std::vector(batch.begin(), batch.end()) == rows);
    return batch.tensor("x");
  };
  CHECK(padded({.pad = {{"x", -100}}}) == matrix(3, 3, {1, 2, 3, -100, -100, -100, 4, -100, -100}));
  CHECK(padded({.pad = {{"x", 9}}, .pad_side = PadSide::left}) == matrix(3, 3, {1, 2, 3, 9, 9, 9, 9, 9, 4}));
  CHECK(padded({.pad = {{"x", 0}}, .pad_multiple = 2}) == matrix(3, 4, {1, 2, 3, 0, 0, 0, 0, 0, 4, 0, 0, 0}));
  CHECK(padded({.pad = {{"x", 0}}, .pad_to = {{"x", 5}}}).shape() == Shape{3, 5});
  CHECK(padded({.flat = {"x"}}) == Tensor::of({1, 2, 3, 4}));
  CHECK(all_of(data, {.collate = collate, .flat = {"x"}}).offsets("x") == int64s({0, 3, 3, 4}));
  check_error(ErrorCode::mismatch, {"\"x\"", "row 0", "pad_to"},
              [&] { padded({.pad = {{"x", 0}}, .pad_to = {{"x", 2}}}); });
}

TEST_CASE("padding several free dimensions agrees with a simple model") {
  std::mt19937_64 random(1);
  std::vector<TensorMap> rows;
  for (int i = 0; i < 300; ++i) {
    const Shape shape{static_cast<std::int64_t>(random() % 6), 2, static_cast<std::int64_t>(random() % 30)};
    std::vector<int> values(shape.size());
    for (int& value : values) value = static_cast<int>(random() % 4);
    rows.push_back({{"x", Tensor::of(values, shape)}});
  }
  Folder folder;
  const Dataset data = folder.write(rows, {.compress = GENERATE(Codec::none, Codec::zstd)});
  const PadSide side = GENERATE(PadSide::right, PadSide::left);
  for (const Batch& batch :
       epoch_of(data, {.batch_size = 3, .collate = Collate::stack, .pad = {{"x", 258}}, .pad_side = side})) {
    const Tensor stacked = batch.tensor("x");
    const std::int64_t height = stacked.shape()[1];
    const std::int64_t width = stacked.shape()[3];
    for (int i = 0; i < 3; ++i) {
      const Tensor value = rows[batch.indices()[i]]["x"];
      const std::int64_t h = value.shape()[0];
      const std::int64_t w = value.shape()[2];
      const std::int64_t first = side == PadSide::left ? (height - h) * 2 * width + width - w : 0;
      std::vector<int> expected(height * 2 * width, 258);
      for (std::int64_t at = 0; at < value.size(); ++at)
        expected[first + at / w * width + at % w] = value.values<int>()[at];
      REQUIRE(stacked[i] == Tensor::of(expected, {height, 2, width}));
      REQUIRE(batch.lengths("x")[i] == int64s({h, w}));
      REQUIRE(batch.examples("x")[i].data == value);
    }
  }
}

TEST_CASE("an optional field stacks with fill, and present is its mask") {
  Folder folder;
  const Dataset data =
      folder.write({{{"id", Tensor::scalar(0)}, {"x", Tensor::of({1, 2})}}, {{"id", Tensor::scalar(1)}}});
  const Batch batch = all_of(data, {.collate = GENERATE(Collate::views, Collate::stack), .fill = {{"x", -1}}});
  CHECK(batch.tensor("x") == matrix(2, 2, {1, 2, -1, -1}));
  CHECK(batch.present("x") == Tensor::of({true, false}));
  CHECK(!batch.examples("x")[1].data.defined());
}

TEST_CASE("nothing is invented to make rows stack, and the error names the option") {
  Folder folder;
  const Dataset data = folder.write(
      {{{"ragged", Tensor::of({1})}, {"optional", Tensor::scalar<std::uint8_t>(1)}, {"text", Tensor::of_text("a")}},
       {{"ragged", Tensor::of({1, 2})}, {"text", Tensor::of_text("b")}}});
  const Batch batch = all_of(data, {.collate = GENERATE(Collate::views, Collate::stack)});
  check_error(ErrorCode::invalid_argument, {"\"ragged\"", "pad", "flat"}, [&] { batch.tensor("ragged"); });
  check_error(ErrorCode::invalid_argument, {"\"optional\"", "fill"}, [&] { batch.tensor("optional"); });
  check_error(ErrorCode::invalid_argument, {"\"text\""}, [&] { batch.tensor("text"); });
  check_error(ErrorCode::not_found, {"\"other\"", "\"ragged\""}, [&] { batch.tensor("other"); });

  CHECK_THROWS_WITH(Loader(data, {.pad = {{"other", 0}}}), ContainsSubstring("\"other\""));
  CHECK_THROWS_WITH(Loader(data, {.fill = {{"optional", -1}}}), ContainsSubstring("-1"));
  CHECK_THROWS_WITH(Loader(data, {.pad = {{"ragged", 0}}, .flat = {"ragged"}}), ContainsSubstring("\"ragged\""));
  CHECK_THROWS_WITH(Loader(data, {.batch_size = 0}), ContainsSubstring("batch_size"));
  CHECK_THROWS_WITH(Loader(data, {.pad_multiple = 0}), ContainsSubstring("pad_multiple"));
  CHECK_THROWS_WITH(Loader(data, {.threads = -1}), ContainsSubstring("threads"));
}

}  // namespace
}  // namespace stoker::testing
