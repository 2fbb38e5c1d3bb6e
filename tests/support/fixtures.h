#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <random>
#include <string>
#include <vector>

#include "stoker/stoker.h"

namespace stoker::testing {

using Catch::Matchers::ContainsSubstring;
using Rows = std::vector<std::int64_t>;

// A new folder, deleted with this object.
class Folder {
 public:
  Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  // Each call writes a new dataset inside it, at `last`.
  Dataset write(const std::vector<TensorMap>& rows, const WriterOptions& options = {});
  // Row i has "id", an int64 of first + i, and "tokens", which is tokens_of(id).
  Dataset numbered(std::int64_t rows, std::int64_t first = 0, const WriterOptions& options = {});

  std::filesystem::path path;
  std::filesystem::path last;

 private:
  int datasets_ = 0;
};

// From 1 to 23 int32 values, which count up from 100 * id + 1.
Tensor tokens_of(std::int64_t id);

// Any bits that the dtype allows.
Tensor random_tensor(DType dtype, const Shape& shape, std::mt19937_64& random);

std::vector<Batch> epoch_of(const Dataset& dataset, const LoaderOptions& options);

// Fails the test unless `call` throws an Error with this code, whose message holds all these parts.
void check_error(ErrorCode code, std::initializer_list<std::string> parts, const std::function<void()>& call);

std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, const std::string& bytes);

}  // namespace stoker::testing
