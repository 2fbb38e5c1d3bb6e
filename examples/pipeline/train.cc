// Trains a softmax classifier on a dataset with uint8 fields "image" and "label", and tests it on another.

#include <cstdint>
#include <cstdio>
#include <exception>
#include <map>
#include <stdexcept>
#include <string_view>

#include "softmax.h"
#include "stoker/stoker.h"

namespace {

constexpr int kEpochs = 3;

Softmax train(const stoker::Dataset& data, stoker::Shuffle shuffle) {
  Softmax model(data[0]["image"].size());
  stoker::Loader loader(data, {.batch_size = 128, .shuffle = shuffle, .seed = 1});
  for (int epoch = 1; epoch <= kEpochs; ++epoch) {
    const float rate = 0.2F / static_cast<float>(epoch * epoch);
    double loss = 0;
    for (const stoker::Batch& batch : loader) {  // Each pass is the next epoch, in a new order.
      const stoker::Tensor labels = batch.tensor("label");
      const std::uint8_t* label = labels.values<std::uint8_t>().data();
      // The images are read where they lie in the mapped file.
      for (const stoker::TensorExample& image : batch.examples("image")) {
        loss += model.accumulate(image.data.values<std::uint8_t>(), *label++);
      }
      model.step(rate / static_cast<float>(batch.size()));
    }
    std::printf("epoch %d: loss %.4f\n", epoch, loss / static_cast<double>(data.size()));
  }
  return model;
}

double accuracy(const Softmax& model, const stoker::Dataset& data) {
  if (data.empty()) throw std::invalid_argument("the test set is empty");
  double right = 0;
  for (const stoker::TensorMap& row : data) {
    if (model.predict(row["image"].values<std::uint8_t>()) == row["label"].item<std::uint8_t>()) ++right;
  }
  return right / static_cast<double>(data.size());
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string_view, stoker::Shuffle> shuffles = {
      {"none", stoker::Shuffle::none}, {"block", stoker::Shuffle::block}, {"global", stoker::Shuffle::global}};
  const auto shuffle = shuffles.find(argc > 3 ? argv[3] : "global");
  if (argc < 3 || argc > 4 || shuffle == shuffles.end()) {
    std::fputs("usage: train TRAIN TEST [none|block|global]\n", stderr);
    return 2;
  }
  try {
    const auto test_data = stoker::Dataset::open(argv[2]);
    const Softmax model = train(stoker::Dataset::open(argv[1]), shuffle->second);
    std::printf("test accuracy: %.2f%%\n", 100 * accuracy(model, test_data));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "train: %s\n", error.what());
    return 1;
  }
}
