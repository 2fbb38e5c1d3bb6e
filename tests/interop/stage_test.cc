#include <bit>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>

#include "tests/support/fixtures.h"

namespace stoker::testing {
namespace {

class Caster {
 public:
  Tensor operator()(const Tensor& values, DType dtype) const {
    Batch batch = one_row_;
    batch.set("x", values.reshape(values.shape().stacked(1)));
    stages::cast("x", dtype).apply(batch);
    return batch.tensor("x")[0];
  }

 private:
  Folder folder_;
  Batch one_row_ = epoch_of(folder_.write({{{"x", Tensor::scalar(0)}}}), {})[0];
};

Number number_at(const Tensor& tensor, std::int64_t index) {
  return read_number(tensor.dtype(), tensor.bytes().data(), index);
}

// Casts the values that fit all at once, and some of the others alone.
void check_against_write_number(const Caster& cast, const Tensor& values, DType to) {
  CAPTURE(values.dtype(), to);
  const Tensor fitting = Tensor::zeros(values.dtype(), values.shape());
  const Tensor expected = Tensor::zeros(to, values.shape());
  std::int64_t count = 0;
  for (std::int64_t i = 0, misfits = 0; i < values.size(); ++i) {
    const Number number = number_at(values, i);
    if (std::isnan(number.as_double())) continue;
    if (write_number(to, expected.mutable_bytes().data(), count, number)) {
      static_cast<void>(write_number(values.dtype(), fitting.mutable_bytes().data(), count++, number));
    } else if (misfits++ < 12) {
      REQUIRE_THROWS_WITH(cast(values.slice(i, 1), to), ContainsSubstring("does not fit"));
    }
  }
  REQUIRE(cast(fitting.slice(0, count), to) == expected.slice(0, count));
}

TEST_CASE("cast agrees with write_number for every pair of real dtypes") {
  const Caster cast;
  std::mt19937_64 random(1);
  const auto is_real = [](const DTypeInfo& info) {
    return info.kind != DTypeKind::text && info.kind != DTypeKind::complex;
  };
  for (const DTypeInfo& from : all_dtypes()) {
    if (!is_real(from)) continue;
    const Tensor values = random_tensor(from.dtype, {400}, random);
    std::int64_t at = 0;
    for (const double edge :
         {0x1p7, 0x1p8, 0x1p15, 65520.0, 0x1p16, 0x1p31, 0x1p32, 0x1p63, 0x1p64, 0x1.FFp127, 1.0, HUGE_VAL}) {
      for (const double value : {edge, edge - 1, -edge, -edge - 1})
        at += write_number(from.dtype, values.mutable_bytes().data(), at, value);
    }
    for (const DTypeInfo& to : all_dtypes()) {
      if (is_real(to)) check_against_write_number(cast, values, to.dtype);
    }
  }
}

TEST_CASE("cast widens every 16-bit float exactly, and rounds each tie to even") {
  const Caster cast;
  const DType half = GENERATE(DType::float16, DType::bfloat16);
  std::vector<std::uint16_t> codes(1 << 16);
  for (std::size_t code = 0; code < codes.size(); ++code) codes[code] = code;
  const Tensor all(half, {1 << 16}, std::as_bytes(std::span(codes)));
  check_against_write_number(cast, all, DType::float32);

  const Tensor wide = cast(all, DType::float32);
  std::vector<float> near_ties;
  for (std::size_t code = 1; code < codes.size(); ++code) {
    const float tie = wide.values<float>()[code - 1] / 2 + wide.values<float>()[code] / 2;
    near_ties.insert(near_ties.end(), {std::nextafter(tie, -HUGE_VALF), tie, std::nextafter(tie, HUGE_VALF)});
  }
  check_against_write_number(cast, Tensor::of(near_ties), half);
  CHECK(std::isnan(cast(cast(Tensor::of({std::bit_cast<float>(0x7F800001)}), half), DType::float32).item<float>()));
}

TEST_CASE("cast rounds a double only once, on either side of each tie") {
  const Caster cast;
  for (const DTypeInfo& to : all_dtypes()) {
    if (to.kind != DTypeKind::floating || to.bits < 8 || to.bits > 16) continue;
    const auto value_of = [&](std::uint16_t code) {
      return read_number(to.dtype, reinterpret_cast<const std::byte*>(&code), 0).as_double();
    };
    std::vector<double> near_ties;
    for (int code = 1; code < 1 << to.bits; ++code) {
      const double tie = (value_of(code - 1) + value_of(code)) / 2;
      near_ties.insert(near_ties.end(), {std::nextafter(tie, -HUGE_VAL), tie, std::nextafter(tie, HUGE_VAL)});
    }
    check_against_write_number(cast, Tensor::of(near_ties), to.dtype);
    CHECK(
        std::isnan(number_at(cast(Tensor::of({std::bit_cast<double>(0x7FF0000000000001)}), to.dtype), 0).as_double()));
  }
  for (const DType whole : {DType::boolean, DType::uint8, DType::int64})
    CHECK_THROWS_WITH(cast(Tensor::of({std::nan("")}), whole), ContainsSubstring("does not fit"));
}

TEST_CASE("cast makes 1 of any true byte") {
  const Tensor bytes = Tensor::of<std::uint8_t>({0, 1, 255});
  CHECK(Caster()(Tensor(DType::boolean, {3}, bytes.bytes()), DType::float32) == Tensor::of({0.F, 1.F, 1.F}));
}

TEST_CASE("cast never drops an imaginary part") {
  const Caster cast;
  const Tensor value = Tensor::of({std::complex(1.F, 2.F)});
  CHECK(cast(value, DType::complex128) == Tensor::of({std::complex(1.0, 2.0)}));
  CHECK_THROWS_WITH(cast(value, DType::float32),
                    ContainsSubstring("stage cast of field \"x\": complex64 cannot be cast"));
}

TEST_CASE("cast keeps padding, lengths and offsets, for short and long rows") {
  Folder folder;
  const std::int64_t length = GENERATE(2, 3000);
  const auto row = [&](std::int64_t size) { return Tensor::of(std::vector<std::uint16_t>(size, 7)); };
  const Dataset data = folder.write(
      std::vector<TensorMap>(2, {{"plain", row(length)}, {"padded", row(length)}, {"flat", row(length)}}),
      {.schema = Schema{
           {"plain", DType::uint16, {length}}, {"padded", DType::uint16, {kFree}}, {"flat", DType::uint16, {kFree}}}});
  const Batch batch =
      epoch_of(data, {.batch_size = 2,
                      .collate = GENERATE(Collate::views, Collate::stack),
                      .pad = {{"padded", 9}},
                      .pad_to = {{"padded", length + 1}},
                      .flat = {"flat"},
                      .stages = {stages::cast("plain", DType::int64), stages::cast("padded", DType::int64),
                                 stages::cast("flat", DType::int64)}})[0];
  const Tensor sevens = Tensor::of(std::vector<std::int64_t>(2 * length, 7));
  CHECK(batch.tensor("plain") == sevens.reshape({2, length}));
  CHECK(batch.tensor("flat") == sevens);
  CHECK(batch.offsets("flat") == Tensor::of<std::int64_t>({0, length, 2 * length}));
  CHECK(batch.tensor("padded").shape() == Shape{2, length + 1});
  CHECK(batch.tensor("padded").values<std::int64_t>().back() == 9);
  CHECK(batch.lengths("padded") == Tensor::of({length, length}));
}

TEST_CASE("a stage's exception keeps its type, and comes at its own step") {
  struct Own {
    std::int64_t row;
  };
  Folder folder;
  const auto fail_at_five = [](Batch& batch) {
    if (batch.indices()[0] == 5) throw Own{5};
  };
  Loader loader(folder.write(std::vector<TensorMap>(20, {{"x", Tensor::scalar(1)}})),
                {.stages = {{"picky", fail_at_five}}, .threads = 4});
  auto pass = loader.begin();
  for (int step = 0; step < 5; ++step) CHECK(pass.next()->indices()[0] == step);
  CHECK_THROWS_AS(pass.next(), Own);
}

}  // namespace
}  // namespace stoker::testing
