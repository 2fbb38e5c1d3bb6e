#include <array>
#include <cmath>
#include <limits>
#include <sstream>

#include "tests/support/fixtures.h"

namespace stoker::testing {
namespace {

template <typename T>
std::string printed(const T& value) {
  return (std::ostringstream() << value).str();
}

std::optional<double> through(DType dtype, const Number& number) {
  std::array<std::byte, 16> element{};
  if (!write_number(dtype, element.data(), 0, number)) return std::nullopt;
  return read_number(dtype, element.data(), 0).as_double();
}

TEST_CASE("every dtype is found by its name and its number") {
  for (const DTypeInfo& info : all_dtypes()) {
    CHECK(dtype_named(info.name) == info.dtype);
    CHECK(dtype_numbered(static_cast<int>(info.dtype)) == info.dtype);
  }
  CHECK(!dtype_named("int3"));
  CHECK(!dtype_numbered(0));
}

TEST_CASE("an integer dtype takes exactly the numbers that it can hold") {
  CHECK(through(DType::uint8, 255) == 255);
  CHECK(through(DType::int4, -8) == -8);
  CHECK(through(DType::int32, 3.0) == 3);
  CHECK(!through(DType::uint8, 256));
  CHECK(!through(DType::uint64, -1));
  CHECK(!through(DType::int4, 8));
  CHECK(!through(DType::int32, 1.5));
  CHECK(!through(DType::int64, std::ldexp(1.0, 63)));
  CHECK(!through(DType::int64, std::numeric_limits<std::uint64_t>::max()));
  CHECK(!through(DType::int64, std::nan("")));
  CHECK(!through(DType::boolean, 2));
}

TEST_CASE("a floating dtype rounds to even, and refuses what would overflow") {
  CHECK(through(DType::float16, 2049) == 2048);
  CHECK(through(DType::float16, 2051) == 2052);
  CHECK(through(DType::float16, 65504) == 65504);
  CHECK(through(DType::bfloat16, 257) == 256);
  CHECK(through(DType::float8_e4m3fn, 448) == 448);
  CHECK(!through(DType::float16, 65520));
  CHECK(!through(DType::float8_e4m3fn, 480));
  CHECK(!through(DType::float32, 1e39));
}

TEST_CASE("every small float survives reading and writing") {
  for (const DTypeInfo& info : all_dtypes()) {
    if (info.kind != DTypeKind::floating || info.bits > 16) continue;
    int changed = 0;
    for (std::uint32_t bits = 0; bits < 1U << info.bits; ++bits) {
      const Number value = read_number(info.dtype, reinterpret_cast<const std::byte*>(&bits), 0);
      std::uint32_t back = 0;
      const bool fits = write_number(info.dtype, reinterpret_cast<std::byte*>(&back), 0, value);
      changed += !fits || (back != bits && !std::isnan(value.as_double())) ? 1 : 0;
    }
    INFO(info.name);
    CHECK(changed == 0);
  }
}

TEST_CASE("slices share a tensor's bytes, and a clone does not") {
  const Tensor table = Tensor::of(std::vector{1, 2, 3, 4, 5, 6}, {3, 2});
  CHECK(table[1] == Tensor::of({3, 4}));
  CHECK(table.slice(1, 2).bytes().data() == table.bytes().data() + 8);
  CHECK(table.clone() == table);
  CHECK(table.clone().bytes().data() != table.bytes().data());
  CHECK(printed(table[2]) == "int32[2] {5, 6}");
}

TEST_CASE("a tensor refuses a use that does not fit it") {
  const Tensor numbers = Tensor::of({1, 2, 3});
  CHECK_THROWS_AS(numbers.values<float>(), Error);
  CHECK_THROWS_AS(numbers.item<int>(), Error);
  CHECK_THROWS_AS(numbers[3], Error);
  CHECK_THROWS_AS(numbers.slice(2, 2), Error);
  CHECK_THROWS_AS(numbers.reshape({2, 2}), Error);
  CHECK_THROWS_AS(Tensor(DType::int64, {3}, numbers.bytes()), Error);
  CHECK_THROWS_AS(Tensor(DType::int32, {3}, numbers.bytes()).mutable_bytes(), Error);
  check_error(ErrorCode::limit, {}, [] { Tensor::zeros(DType::int64, {1LL << 31, 1LL << 31, 1LL << 31}); });
}

TEST_CASE("text of any shape keeps each element, and prints without control characters") {
  const std::array<std::string_view, 4> texts{"", "é", std::string_view("a\0b", 3), "\x1b[2J"};
  const Tensor tensor = Tensor::of_texts(texts, {2, 2});
  for (int i = 0; i < 4; ++i) CHECK(tensor.text(i) == texts[i]);
  CHECK(tensor[1].text(0) == texts[2]);
  CHECK(!printed(tensor).contains('\x1b'));
  const std::string right_to_left{'\xE2', '\x80', '\xAE'};
  CHECK_THAT(printed(Tensor::of_text(right_to_left)), ContainsSubstring(R"(\xe2\x80\xae)"));
}

TEST_CASE("a shape is a range of its dimensions, whatever its number of elements") {
  for (const std::vector<std::int64_t>& dims : {std::vector<std::int64_t>{3, 4}, {0, 5}, {kFree, 2}, {}}) {
    const Shape shape(dims);
    CHECK(std::ranges::size(shape) == dims.size());
    CHECK(std::ranges::empty(shape) == dims.empty());
    CHECK(std::ranges::equal(shape, dims));
    CHECK(std::ranges::to<std::vector>(shape) == dims);
  }
}

TEST_CASE("a column gives back its rows, and frees the dimensions that vary") {
  std::mt19937_64 random(1);
  for (const DTypeInfo& info : all_dtypes()) {
    const std::vector rows{random_tensor(info.dtype, {1, 3}, random), random_tensor(info.dtype, {1, 3}, random),
                           Tensor(), random_tensor(info.dtype, {0, 3}, random)};
    Column column;
    for (const Tensor& row : rows) column.push_back(row);
    CHECK_THROWS_AS(column.push_back(random_tensor(info.dtype, {3}, random)), Error);
    REQUIRE(column.size() == 4);
    CHECK(column.shape() == Shape{kFree, 3});
    for (int row = 0; row < 4; ++row) CHECK(column[row] == rows[row]);
  }
}

// NOLINTBEGIN(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
TEST_CASE("a tensor or a column that was moved from is empty, and can be used again") {
  Tensor tensor = Tensor::of({1, 2, 3});
  const Tensor taken = std::move(tensor);
  CHECK(tensor == Tensor());
  CHECK(tensor.bytes().empty());

  Column column;
  Columns blocks;
  for (int round = 0; round < 2; ++round) {
    column.push_back(taken.slice(round, 2));
    if (round == 0) column.push_absent();
    blocks.emplace_back("x", std::move(column));
  }
  CHECK(column.size() == 0);
  CHECK(blocks[0].second.size() == 2);
  REQUIRE(blocks[1].second.size() == 1);
  CHECK(blocks[1].second[0] == Tensor::of({2, 3}));
}
// NOLINTEND(bugprone-use-after-move, clang-analyzer-cplusplus.Move)

TEST_CASE("a column can be given one of its own rows") {
  const Tensor row = Tensor::of(std::vector(100'000, 7));
  Column column = Column::stacked(row.clone().reshape({1, row.size()}));
  for (int i = 0; i < 20; ++i) column.push_back(column[i]);
  for (int i = 0; i < column.size(); ++i) CHECK(column[i] == row);
}

TEST_CASE("a tensor from a temporary row outlives it") {
  const Tensor& tensor = TensorMap{{"x", Tensor::of({1, 2})}}["x"];
  const TensorMap other{{"x", Tensor::of({3, 4})}};
  CHECK(tensor == Tensor::of({1, 2}));
}

TEST_CASE("any number of empty rows of text becomes a column at once") {
  constexpr std::int64_t kRows = std::int64_t{1} << 50;
  const Column column = Column::stacked(Tensor::of_texts({}, {kRows, 0}));
  CHECK(column.size() == kRows);
  CHECK(column[kRows - 1] == Tensor::of_texts({}, {0}));
}

}  // namespace
}  // namespace stoker::testing
