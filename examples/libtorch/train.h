#pragma once

#include <torch/nn/modules/activation.h>
#include <torch/nn/modules/container/sequential.h>
#include <torch/nn/modules/linear.h>
#include <torch/optim/adam.h>

#include "stoker/stoker.h"
#include "stoker/torch.h"

// Trains a small network on rows of {image: uint8[28,28], label: uint8}, and returns its accuracy on `test`.
inline double train_and_test(const stoker::Dataset& train, const stoker::Dataset& test, int epochs) {
  const stoker::Stage labels = stoker::stages::cast("label", stoker::DType::int64);
  const auto images = [](double flip) {
    return stoker::stages::image("image", {.flip = flip, .mean = {0.286}, .std = {0.353}});
  };

  torch::manual_seed(0);
  torch::nn::Sequential network(torch::nn::Flatten(), torch::nn::Linear(28 * 28, 64), torch::nn::ReLU(),
                                torch::nn::Linear(64, 10));
  torch::optim::Adam optimizer(network->parameters(), torch::optim::AdamOptions(2e-3));

  stoker::Loader loader(train,
                        {.batch_size = 128, .shuffle = stoker::Shuffle::global, .stages = {images(0.5), labels}});
  for (int epoch = 0; epoch < epochs; ++epoch) {
    for (const stoker::Batch& batch : loader) {
      auto tensors = stoker::to_torch(batch);  // No copy.
      optimizer.zero_grad();
      torch::cross_entropy_loss(network->forward(tensors["image"]), tensors["label"]).backward();
      optimizer.step();
    }
  }

  const torch::NoGradGuard no_grad;
  double right = 0;
  for (const stoker::Batch& batch : stoker::Loader(test, {.batch_size = 1000, .stages = {images(0), labels}})) {
    auto tensors = stoker::to_torch(batch);
    right += network->forward(tensors["image"]).argmax(1).eq(tensors["label"]).sum().item<double>();
  }
  return right / static_cast<double>(test.size());
}
