// Writes the numbers 1 to 100 to the dataset DIR, and prints their sum over a shuffled epoch.

#include <cstdint>
#include <iostream>

#include "stoker/stoker.h"

int main(int /*argc*/, char** argv) {
  stoker::Writer writer(argv[1]);
  for (std::int32_t x = 1; x <= 100; ++x) writer.append({{"x", stoker::Tensor::scalar(x)}});
  writer.commit();

  stoker::Loader loader(stoker::Dataset::open(argv[1]), {.batch_size = 8, .shuffle = stoker::Shuffle::global});
  std::int32_t sum = 0;
  for (const stoker::Batch& batch : loader) {
    const stoker::Tensor numbers = batch.tensor("x");
    for (const std::int32_t x : numbers.values<std::int32_t>()) sum += x;
  }
  std::cout << sum << '\n';
}
