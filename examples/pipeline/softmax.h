#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

// A linear classifier of 8-bit images into ten classes, trained by minibatch gradient descent.
class Softmax {
 public:
  explicit Softmax(std::size_t pixels);

  int predict(std::span<const std::uint8_t> image) const;
  // Adds one example to the gradient, and returns its cross-entropy loss.
  float accumulate(std::span<const std::uint8_t> image, int label);
  // Moves the weights by `rate` times the accumulated gradient, and clears it.
  void step(float rate);

 private:
  static constexpr int kClasses = 10;
  using Scores = std::array<float, kClasses>;

  Scores scores(std::span<const std::uint8_t> image) const;

  // One row for each pixel, then the biases.
  std::vector<Scores> weights_;
  std::vector<Scores> gradient_;
};
