#include "tests/support/fixtures.h"

#include <cstdlib>
#include <fstream>
#include <numeric>
#include <sstream>

namespace stoker::testing {

Folder::Folder() {
  std::string name = std::filesystem::temp_directory_path() / "stoker-test-XXXXXX";
  REQUIRE(mkdtemp(name.data()) != nullptr);
  path = name;
}

Folder::~Folder() { std::filesystem::remove_all(path); }

Dataset Folder::write(const std::vector<TensorMap>& rows, const WriterOptions& options) {
  last = path / std::to_string(datasets_++);
  Writer writer(last, options);
  for (const TensorMap& row : rows) writer.append(row);
  writer.commit();
  return Dataset::open(last);
}

Dataset Folder::numbered(std::int64_t rows, std::int64_t first, const WriterOptions& options) {
  std::vector<TensorMap> all;
  for (std::int64_t id = first; id < first + rows; ++id) {
    all.push_back({{"id", Tensor::scalar(id)}, {"tokens", tokens_of(id)}});
  }
  WriterOptions typed = options;
  typed.schema = Schema{{"id", DType::int64}, {"tokens", DType::int32, {kFree}}};
  return write(all, typed);
}

Tensor tokens_of(std::int64_t id) {
  std::vector<std::int32_t> tokens(1 + id * id % 101 % 23);
  std::ranges::iota(tokens, 100 * id + 1);
  return Tensor::of(tokens);
}

Tensor random_tensor(DType dtype, const Shape& shape, std::mt19937_64& random) {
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

std::vector<Batch> epoch_of(const Dataset& dataset, const LoaderOptions& options) {
  Loader loader(dataset, options);
  std::vector<Batch> batches;
  for (const Batch& batch : loader) batches.push_back(batch);
  return batches;
}

void check_error(ErrorCode code, std::initializer_list<std::string> parts, const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    INFO(error.what());
    CHECK(error.code() == code);
    for (const std::string& part : parts) CHECK_THAT(error.what(), ContainsSubstring(part));
    return;
  }
  FAIL_CHECK("nothing was thrown; expected: " << (parts.size() > 0 ? *parts.begin() : "an error"));
}

std::string read_file(const std::filesystem::path& path) {
  const std::ifstream file(path, std::ios::binary);
  REQUIRE(file.is_open());
  return (std::ostringstream() << file.rdbuf()).str();
}

void write_file(const std::filesystem::path& path, const std::string& bytes) {
  REQUIRE((std::ofstream(path, std::ios::binary) << bytes).flush().good());
}

}  // namespace stoker::testing
