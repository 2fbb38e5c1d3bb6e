#include <algorithm>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <map>
#include <sstream>

#include "tests/support/fixtures.h"

namespace stoker::testing {
namespace {

using Model = std::vector<TensorExample>;

std::vector<TensorMap> numbered_rows(int count) {
  std::vector<TensorMap> rows(count);
  for (int i = 0; i < count; ++i) rows[i].put("x", Tensor::of<std::int32_t>({i, -i}));
  return rows;
}

// Applies one random operation to both, and checks that it returns the same.
void edit(TensorExampleVector& ours, Model& model, std::mt19937_64& random) {
  const auto upto = [&](std::size_t most) { return static_cast<std::ptrdiff_t>(random() % (most + 1)); };
  const TensorExample value = random() % 8 == 0 ? Tensor() : random_tensor(DType::int32, {2}, random);
  const std::ptrdiff_t at = upto(model.size());
  const std::ptrdiff_t end = at + upto(model.size() - at);
  const std::size_t count = upto(4);
  const Model range(model.begin() + at, model.begin() + end);
  const auto both = [&](auto operation) {
    const auto place = operation(ours);
    const auto expected = operation(model);
    REQUIRE(place - ours.begin() == expected - model.begin());
  };
  const auto each = [&](auto operation) {
    operation(ours);
    operation(model);
  };
  const bool inside = at < std::ssize(model);
  switch (random() % 12) {
    case 0:
      return each([&](auto& v) { v.push_back(value); });
    case 1:
      return each([&](auto& v) { inside ? v.pop_back() : v.push_back(value); });
    case 2:
      if (inside) ours.set(at, model[at] = value);
      return;
    case 3:
      return both([&](auto& v) { return v.insert(v.begin() + at, value); });
    case 4:
      return both([&](auto& v) { return v.insert(v.begin() + at, count, value); });
    case 5:
      ours.insert(ours.begin() + at / 2, ours.begin() + at, ours.begin() + end);  // From itself.
      model.insert(model.begin() + at / 2, range.begin(), range.end());
      return;
    case 6:
      return both([&](auto& v) { return inside ? v.erase(v.begin() + at) : v.end(); });
    case 7:
      return both([&](auto& v) { return v.erase(v.begin() + at, v.begin() + end); });
    case 8:
      return each([&](auto& v) { v.resize(end + count, value); });
    case 9:
      return each([&](auto& v) { count < 2 ? v.assign(end, value) : v.assign(range.begin(), range.end()); });
    case 10:
      return each([&](auto& v) { count == 0 ? v.clear() : v.resize(end + count); });
    default:
      return each([&]<typename V>(V& v) { V(v).swap(v); });
  }
}

TEST_CASE("random edits of a TensorExampleVector agree with std::vector") {
  Folder folder;
  const Dataset data = folder.write(numbered_rows(20));
  for (int seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    std::mt19937_64 random(seed);
    TensorExampleVector ours = seed % 4 == 0 ? TensorExampleVector() : data.field("x");
    Model model(ours.begin(), ours.end());
    for (int step = 0; step < 40; ++step) {
      const TensorExampleVector copy = ours;
      const Model before = model;
      edit(ours, model, random);
      REQUIRE(ours.size() == model.size());
      REQUIRE(ours.empty() == model.empty());
      REQUIRE(std::equal(ours.begin(), ours.end(), model.begin(), model.end()));
      REQUIRE((model.empty() || (ours.front() == model.front() && ours.back() == model.back())));
      REQUIRE(std::equal(copy.begin(), copy.end(), before.begin(), before.end()));
      REQUIRE((ours == copy) == (model == before));
    }
  }
}

TEST_CASE("editing a dataset's field copies no bytes, leaves the file alone, and can be written") {
  Folder folder;
  const Dataset data = folder.write(numbered_rows(5));
  TensorExampleVector examples = data.field("x");
  examples.erase(examples.begin());
  examples.insert(examples.begin() + 1, examples.back());
  examples.set(0, Tensor::of<std::int32_t>({7, 8, 9}));
  CHECK(examples[1].data.bytes().data() == data[4]["x"].bytes().data());
  CHECK(examples[2].data.bytes().data() == data[2]["x"].bytes().data());
  CHECK(Dataset::open(folder.path / "0")[1] == numbered_rows(5)[1]);

  Writer writer(folder.path / "edited");
  writer.append_examples({{"x", examples}});
  writer.commit();
  CHECK(Dataset::open(folder.path / "edited").field("x") == examples);
}

TEST_CASE("a TensorExampleVector refuses a bad index, and prints its values") {
  TensorExampleVector examples{Tensor::of<std::int32_t>({1, 2})};
  CHECK_THAT((std::ostringstream() << examples).str(), ContainsSubstring("int32[2] {1, 2}"));
  CHECK_THROWS_AS(examples[1], Error);
  CHECK_THROWS_AS(examples.set(1, {}), Error);
  CHECK_THROWS_AS(examples.erase(examples.end()), Error);
  examples.pop_back();
  CHECK_THROWS_AS(examples.back(), Error);
  CHECK_THROWS_AS(examples.pop_back(), Error);
  CHECK(TensorExampleVector(3).size() == 3);
}

TEST_CASE("random edits of a TensorMap agree with std::map") {
  std::mt19937_64 random(GENERATE(range(0, 20)));
  TensorMap ours;
  std::map<std::string, Tensor> model;
  for (int step = 0; step < 200; ++step) {
    const std::string name = std::string(1 + random() % 2, "abZ\xc3"[random() % 4]);
    const Tensor value = random_tensor(DType::uint8, {3}, random);
    if (const auto choice = random() % 20; choice < 10) {
      ours.put(name, value);
      model[name] = value;
    } else if (choice < 14) {
      REQUIRE(ours.erase(name) == model.erase(name));
    } else if (choice < 18 && model.contains(name)) {
      REQUIRE(std::distance(ours.erase(ours.find(name)), ours.end()) ==
              std::distance(model.erase(model.find(name)), model.end()));
    } else if (choice == 18) {
      ours.assign({{name, value}, {"other", value}});
      model = {{name, value}, {"other", value}};
    } else if (choice == 19) {
      ours.clear();
      model.clear();
    }
    REQUIRE(ours.size() == model.size());
    REQUIRE(ours.empty() == model.empty());
    REQUIRE(std::equal(ours.begin(), ours.end(), model.begin(), model.end()));
    REQUIRE(std::distance(ours.begin(), ours.find(name)) == std::distance(model.begin(), model.find(name)));
    if (model.contains(name)) {
      REQUIRE(ours.at(name) == model.at(name));
    } else {
      REQUIRE_THROWS_AS(ours.at(name), Error);
    }
  }
}

TEST_CASE("a Blob owns one object of a checked type") {
  Blob blob;
  CHECK(blob.empty());
  CHECK(blob.raw() == nullptr);
  CHECK(blob.type() == typeid(void));
  CHECK_THROWS_WITH(blob.get<int>(), ContainsSubstring("empty"));

  const auto token = std::make_shared<int>();
  blob.reset(std::make_unique<std::shared_ptr<int>>(token));
  CHECK(blob.type_name() == "std::shared_ptr<int>");
  CHECK(blob.raw() == &blob.get<std::shared_ptr<int>>());
  CHECK_THROWS_WITH(blob.get<float>(), ContainsSubstring("std::shared_ptr<int>") && ContainsSubstring("float"));

  Blob other = Blob::make<double>(1.5);
  blob.swap(other);
  CHECK(blob.get<double>() == 1.5);
  CHECK(token.use_count() == 2);
  other.reset();
  CHECK(other.empty());
  CHECK(token.use_count() == 1);
}

TEST_CASE("a Blob shares external memory without owning it") {
  std::string text = "lent";
  Blob blob;
  blob.share_external(&text);
  CHECK(!blob.owns());
  blob.get_mutable<std::string>() += " and changed";
  blob.reset();
  CHECK(text == "lent and changed");
}

TEST_CASE("a Shape is a list of dimensions whose size is checked") {
  Shape shape{2, 3};
  shape.set(0, 4);
  for (int i = 0; i < 7; ++i) shape.push_back(2);
  CHECK(shape.rank() == 9);
  CHECK(shape[0] == 4);
  CHECK(shape.size() == 12 * 128);
  Shape other{std::int64_t{1} << 32, std::int64_t{1} << 31};
  shape.swap(other);
  CHECK_THROWS_WITH(shape.size(), ContainsSubstring("overflows"));
  CHECK_THROWS_AS(shape[2], Error);
  CHECK_THROWS_AS(shape.set(0, -2), Error);
  other.clear();
  CHECK(other == Shape{});
  CHECK(other.size() == 1);
}

TEST_CASE("a Shape speaks BlobShape's wire format") {
  CHECK(Shape{3, 300}.serialize() == "\x0a\x03\x03\xac\x02");
  CHECK(Shape::parse("\x08\x03\x08\xac\x02") == Shape{3, 300});  // Not packed, which parsers must accept too.
  for (const Shape& shape : {Shape{}, Shape{0}, Shape{kFree, 1, 2, 3, 4, 5, std::int64_t{1} << 40}}) {
    CHECK(Shape::parse(shape.serialize()) == shape);
  }
  CHECK_THROWS_WITH(Shape::parse("\x0a\x03\x03"), ContainsSubstring("BlobShape"));
  CHECK_THROWS_WITH(Shape::parse("\x08\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01"), ContainsSubstring("-2 is negative"));
}

}  // namespace
}  // namespace stoker::testing
