#include <iostream>

#include "examples/libtorch/train.h"

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: train TRAINING_DATASET TEST_DATASET\n";
    return 2;
  }
  const double accuracy = train_and_test(stoker::Dataset::open(argv[1]), stoker::Dataset::open(argv[2]), 2);
  std::cout << "test accuracy: " << accuracy << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
