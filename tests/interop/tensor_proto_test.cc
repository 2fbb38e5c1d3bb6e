#include <catch2/generators/catch_generators.hpp>
#include <fstream>

#include "tests/support/fixtures.h"

namespace stoker::testing {
namespace {

using namespace std::string_literals;  // NOLINT(google-build-using-namespace)

TEST_CASE("every dtype round-trips through a TensorProto in each encoding") {
  const ProtoEncoding encoding = GENERATE(ProtoEncoding::raw, ProtoEncoding::typed);
  std::mt19937_64 random(1);
  for (const DTypeInfo& info : all_dtypes()) {
    for (const Shape& shape : {Shape{}, Shape{3}, Shape{2, 0}, Shape{5, 3, 7}}) {
      if (info.dtype == DType::bytes && shape.size() == 0) continue;  // Nothing tells it from string.
      const Tensor tensor = random_tensor(info.dtype, shape, random);
      const NamedTensor back = from_tensor_proto(to_tensor_proto(tensor, "x", encoding));
      CHECK(back.name == "x");
      CHECK(back.tensor == tensor);
      CHECK(back.tensor.writable());
    }
  }
}

TEST_CASE("TensorProto maps whose keys and shapes vary by row round-trip through shards") {
  std::mt19937_64 random(2);
  std::vector<TensorProtoMap> protos(60);
  std::vector<TensorMap> rows;
  for (TensorProtoMap& row : protos) {
    for (const DTypeInfo& info : all_dtypes()) {
      if (random() % 3 == 0) continue;
      const Shape shape{static_cast<std::int64_t>(1 + random() % 4),
                        static_cast<std::int64_t>(random() % 3 + (info.bits == 0))};
      row.emplace(info.name, to_tensor_proto(random_tensor(info.dtype, shape, random), info.name));
    }
    rows.push_back(from_tensor_protos(row));
  }
  Folder folder;
  const Dataset data = folder.write(rows, {.shard_size = 2000, .compress = GENERATE(Codec::none, Codec::zstd)});
  REQUIRE(data.size() == 60);
  for (std::int64_t row = 0; row < data.size(); ++row) CHECK(to_tensor_protos(data[row]) == protos[row]);
}

TEST_CASE("a TensorProto whose data does not fit its dimensions is refused") {
  const auto [wire, cause] = GENERATE(table<std::string, std::string>({
      {"\x08\x02\x10\x01\x42\x01w\x4a\x04\0\0\0\0"s, "tensor \"w\": float32[2] takes 8 bytes, not 4"},
      {"\x08\x02\x10\x06\x2a\x01\x07", "takes 2 entries of int32_data, not 1"},
      {"\x08\x01\x10\x07\x2a\x01\x07", "belong in int64_data"},
      {"\x08\x01\x10\x03\x2a\x02\x80\x01", "128 does not fit int8"},
      {"\x08\x01\x10\x09\x2a\x01\x02", "2 does not fit bool"},
      {"\x08\x01\x10\x02\x2a\x01\x07\x4a\x01\x07", "more than one"},
      {"\x08\x01\x10\x08\x4a\x01\x07", "string_data"},
      {"\x08\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01\x10\x01", "-1 is negative"},
      {"\x08\x80\x80\x80\x80\x10\x08\x80\x80\x80\x80\x10\x10\x01", "overflows"},
      {"\x08\x80\x80\x80\x80\x80\x10\x10\x02", "entries of int32_data, not 0"},  // No memory is taken for 512 GiB.
      {"\x10\x63", "data_type 99"},
      {"", "not a TensorProto"},
      {"\x10\x01\x4a\x04\0\0"s, "cut short"},
  }));
  CHECK_THROWS_WITH(from_tensor_proto(wire), ContainsSubstring(cause));
}

TEST_CASE("external data is read from inside the model's folder alone") {
  const Folder folder;
  const std::filesystem::path model = folder.path / "model";
  create_directories(model / "sub");
  std::ofstream(model / "sub" / "data") << "..abc";
  std::ofstream(folder.path / "outside") << "..abc";
  create_symlink(folder.path / "outside", model / "link");
  create_symlink("sub/data", model / "inner link");
  const Tensor tensor = Tensor::of<std::uint8_t>({'a', 'b', 'c'});
  const auto read = [&](const std::string& location, std::uint64_t offset = 2) {
    return from_tensor_proto(to_tensor_proto(tensor, "w", ExternalData{location, offset}), model).tensor;
  };

  CHECK(read("sub/data") == tensor);
  CHECK(read("./sub/../inner link") == tensor);
  for (const std::string& location :
       {"../outside"s, "sub/../../outside"s, (folder.path / "outside").string(), "link"s}) {
    CHECK_THROWS_WITH(read(location), ContainsSubstring("leaves the model's folder"));
  }
  CHECK_THROWS_WITH(read("sub/data", 3), ContainsSubstring("too few"));
  CHECK_THROWS_WITH(read("sub/data", UINT64_MAX), ContainsSubstring("too few"));
  CHECK_THROWS_WITH(read("missing"), ContainsSubstring("missing"));
  CHECK_THROWS_WITH(from_tensor_proto(to_tensor_proto(tensor, "w", ExternalData{"sub/data"})),
                    ContainsSubstring("Pass the model's folder"));
}

}  // namespace
}  // namespace stoker::testing
