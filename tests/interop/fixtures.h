#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cstdlib>
#include <filesystem>
#include <random>
#include <string>
#include <vector>

#include "stoker/stoker.h"

namespace stoker::testing {

using Catch::Matchers::ContainsSubstring;

// A new folder, deleted with this object.
class Folder {
 public:
  Folder() {
    std::string name = std::filesystem::temp_directory_path() / "stoker-interop-XXXXXX";
    REQUIRE(mkdtemp(name.data()) != nullptr);
    path = name;
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() { std::filesystem::remove_all(path); }

  Dataset write(const std::vector<TensorMap>& rows, const WriterOptions& options = {}) {
    const std::filesystem::path dataset = path / std::to_string(datasets_++);
    Writer writer(dataset, options);
    for (const TensorMap& row : rows) writer.append(row);
    writer.commit();
    return Dataset::open(dataset);
  }

  std::filesystem::path path;

 private:
  int datasets_ = 0;
};

// Any bits that the dtype allows.
inline Tensor random_tensor(DType dtype, const Shape& shape, std::mt19937_64& random) {
  if (is_text(dtype)) {
    std::vector<std::string> texts(shape.size());
    for (std::string& text : texts) text = std::string(random() % 4, 'a') + (dtype == DType::bytes ? "\xff" : "é");
    return Tensor::of_texts(std::vector<std::string_view>(texts.begin(), texts.end()), shape, dtype);
  }
  Tensor tensor = Tensor::zeros(dtype, shape);
  for (std::byte& byte : tensor.mutable_bytes())
    byte = static_cast<std::byte>(random() % (dtype == DType::boolean ? 2 : 256));
  if (shape.size() * dtype_info(dtype).bits % 8 != 0) tensor.mutable_bytes().back() &= std::byte{15};
  return tensor;
}

inline std::vector<Batch> epoch_of(const Dataset& dataset, const LoaderOptions& options) {
  Loader loader(dataset, options);
  std::vector<Batch> batches;
  for (const Batch& batch : loader) batches.push_back(batch);
  return batches;
}

}  // namespace stoker::testing
