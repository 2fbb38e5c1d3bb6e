// libtorch has a CHECK macro of its own, so it comes first, and these tests use REQUIRE.
// clang-format off
#include "examples/libtorch/train.h"
#undef CHECK
// clang-format on

#include "stoker/pack.h"
#include "tests/support/fixtures.h"

namespace stoker::testing {
namespace {

TEST_CASE("each shared dtype crosses to libtorch and back without a copy") {
  std::mt19937_64 random(1);
  for (const auto& [dtype, torch_type] : kTorchTypes) {
    const Tensor tensor = random_tensor(dtype, {2, 3}, random);
    const torch::Tensor theirs = to_torch(tensor);
    REQUIRE(theirs.data_ptr() == tensor.bytes().data());
    REQUIRE(theirs.nbytes() == tensor.bytes().size());
    REQUIRE(from_torch(theirs) == tensor);
    REQUIRE(from_torch(theirs).bytes().data() == tensor.bytes().data());
  }
  REQUIRE(from_torch(torch::arange(4).reshape({2, 2}).t()) == Tensor::of<std::int64_t>({0, 2, 1, 3}).reshape({2, 2}));
  REQUIRE(to_torch(Tensor::scalar(2.5)).item<double>() == 2.5);
  REQUIRE_THROWS_WITH(to_torch(Tensor::of_text("a")), ContainsSubstring("string"));
}

TEST_CASE("a stacked batch becomes torch tensors and examples without a copy, and they outlive it") {
  Folder folder;
  const Dataset data = folder.write({{{"x", Tensor::of({1.F, 2.F})}}, {{"x", Tensor::of({3.F, 4.F})}}});
  std::vector<Batch> batches = epoch_of(data, {.batch_size = 2, .collate = Collate::stack});
  const torch::Tensor stacked = to_torch(batches[0]).at("x");
  const std::vector<torch::data::TensorExample> examples = to_torch(batches[0].examples("x"));
  REQUIRE(stacked.data_ptr() == batches[0].tensor("x").bytes().data());
  REQUIRE(examples.at(1).data.data_ptr() == stacked[1].data_ptr());
  batches.clear();
  REQUIRE(stacked.sum().item<float>() == 10);
  REQUIRE(from_torch(examples) == data.field("x"));
}

TEST_CASE("libtorch is never handed a mapping") {
  Folder folder;
  const Dataset data = folder.write({{{"x", Tensor::of({1.F, 2.F})}}});
  const Batch views = epoch_of(data, {})[0];
  to_torch(views).at("x").zero_();
  to_torch(views.examples("x"))[0].data.zero_();
  REQUIRE(data[0]["x"] == Tensor::of({1.F, 2.F}));
}

TEST_CASE("the manual's libtorch example runs") {
  Folder folder;
  const Dataset data = folder.write({{{"image", Tensor::of({1.F, 2.F})}}});
  Writer writer(folder.path / "out");
#include "tests/interop/manual/interop/torch.inc"
  writer.commit();
  REQUIRE(Dataset::open(folder.path / "out")[0]["x"].shape() == Shape{3});
}

TEST_CASE("the libtorch example learns Fashion-MNIST") {
  const Folder folder;
  const auto packed = [&](const std::string& part) {
    const std::string files = "/usr/share/datasets/fashion-mnist/" + part;
    pack({{files + "-images-idx3-ubyte.gz", "image"}, {files + "-labels-idx1-ubyte.gz", "label"}}, folder.path / part);
    return Dataset::open(folder.path / part);
  };
  REQUIRE(train_and_test(packed("train"), packed("t10k"), 2) > 0.82);
}

}  // namespace
}  // namespace stoker::testing
