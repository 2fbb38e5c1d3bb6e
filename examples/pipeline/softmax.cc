#include "softmax.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

namespace {

float brightness(std::uint8_t pixel) { return static_cast<float>(pixel) * (1.0F / 255); }

template <typename Row>
void add_scaled(Row& sum, const Row& row, float scale) {
  for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += scale * row[i];
}

}  // namespace

Softmax::Softmax(std::size_t pixels) : weights_(pixels + 1), gradient_(pixels + 1) {}

Softmax::Scores Softmax::scores(std::span<const std::uint8_t> image) const {
  if (image.size() + 1 != weights_.size()) throw std::invalid_argument("the images must all have one size");
  Scores sum = weights_.back();
  for (std::size_t i = 0; i < image.size(); ++i) add_scaled(sum, weights_[i], brightness(image[i]));
  return sum;
}

int Softmax::predict(std::span<const std::uint8_t> image) const {
  const Scores all = scores(image);
  return static_cast<int>(std::ranges::max_element(all) - all.begin());
}

float Softmax::accumulate(std::span<const std::uint8_t> image, int label) {
  if (label < 0 || label >= kClasses) throw std::invalid_argument("labels must lie between 0 and 9");
  Scores error = scores(image);
  const float top = std::ranges::max(error);
  const float label_score = error[label] - top;
  for (float& value : error) value = std::exp(value - top);
  const float total = std::accumulate(error.begin(), error.end(), 0.0F);
  for (float& value : error) value /= total;
  error[label] -= 1;

  for (std::size_t i = 0; i < image.size(); ++i) add_scaled(gradient_[i], error, brightness(image[i]));
  add_scaled(gradient_.back(), error, 1);
  return std::log(total) - label_score;
}

void Softmax::step(float rate) {
  for (std::size_t i = 0; i < weights_.size(); ++i) add_scaled(weights_[i], gradient_[i], -rate);
  std::ranges::fill(gradient_, Scores{});
}
