#include "tests/support/fixtures.h"

namespace stoker::testing {
namespace {

TEST_CASE("the manual's TensorProto example runs") {
  Folder folder;
  const Dataset data = folder.numbered(8);
  const Tensor tensor = Tensor::of({1.F, 2.F});
  const std::filesystem::path& model_folder = folder.path;
  write_file(
      model_folder / "weights.bin",
      std::string(4096, '\0').append(reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size()));
#include "tests/interop/manual/interop/tensor_proto.inc"
  CHECK(name == "x");
  CHECK(back == tensor);
  CHECK(protos.size() == 2);
}

TEST_CASE("the manual's stages run") {
  Folder folder;
  std::mt19937_64 bits(1);
  const Dataset data = folder.write({{{"image", random_tensor(DType::uint8, {224, 224, 3}, bits)},
                                      {"label", Tensor::scalar<std::uint8_t>(3)},
                                      {"x", Tensor::of({0.F})}}});
#include "tests/interop/manual/stages/built_in.inc"
#include "tests/interop/manual/stages/own.inc"
  CHECK((*loader.begin()).tensor("image").shape() == Shape{1, 3, 192, 192});
  const Batch noisy = epoch_of(data, {.collate = Collate::stack, .stages = {noise}})[0];
  CHECK(std::abs(noisy.tensor("x").values<float>()[0]) == 0.1F);
}

}  // namespace
}  // namespace stoker::testing
