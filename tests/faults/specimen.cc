#include "tests/faults/specimen.h"

#include <random>
#include <string>

#include "stoker/writer.h"

namespace stoker::testing {
namespace {

std::string letters(std::size_t count, std::mt19937_64& random) {
  std::string text(count, ' ');
  for (char& letter : text) letter = static_cast<char>('a' + random() % 26);
  return text;
}

Tensor tensor_from(DType dtype, const Shape& shape, const std::string& bytes) {
  return Tensor(dtype, shape, std::as_bytes(std::span(bytes))).clone();
}

std::vector<TensorMap> make_rows() {
  std::mt19937_64 random(1);
  const std::string phrase = letters(200, random);
  std::vector<TensorMap> rows;
  for (std::int64_t i = 0; i < 46; ++i) {
    std::vector<std::int32_t> tokens(i % 5 * (i < 40 ? 20 : 5));
    for (std::int32_t& token : tokens) token = static_cast<std::int32_t>(random() % 200 + 0x01020300);
    const std::string word = letters(i % 3, random);
    const std::vector<std::string_view> words(i % 4, word);
    TensorMap row{
        {"id", Tensor::scalar(i)},
        {"noise", tensor_from(DType::uint8, {4, 20}, letters(80, random))},
        {"nothing", Tensor::zeros(DType::float32, {0, 2})},
        {"nibbles", tensor_from(DType::int4, {3}, {static_cast<char>(i), 7})},
        {"tokens", Tensor::of(tokens)},
        {"words", Tensor::of_texts(words, {i % 4}, DType::bytes)},
        {"text", Tensor::of_text(letters(3, random) + (i < 40 ? phrase + std::string(700, ' ') : ""))},
    };
    if (i % 2 == 0) row.put("flag", Tensor::scalar(i % 4 == 0));
    if (i > 40)
      row.put("grid", tensor_from(DType::float16, {i % 3, i % 2 + 1}, letters(i % 3 * (i % 2 + 1) * 2, random)));
    if (i == 41) row.put("long", Tensor::of_text(std::string(66'000, 'x') + "y"));
    rows.push_back(std::move(row));
  }
  return rows;
}

}  // namespace

const std::vector<TensorMap>& specimen_rows() {
  static const std::vector<TensorMap> kRows = make_rows();
  return kRows;
}

void write_specimen(const std::filesystem::path& path, int twist) {
  std::int64_t first = 0;
  for (const std::int64_t end : {40, 43, 46}) {
    Writer writer(path, {.mode = Mode::append,
                         .compress = end < 46 ? Codec::zstd : Codec::none,
                         .compress_fields = {{"noise", Codec::none}},
                         .threads = 1,
                         .metadata = {{"name", "specimen"}}});
    for (; first < end; ++first) {
      TensorMap row = specimen_rows()[first];
      if (first + 1 == end) row.put("id", Tensor::scalar(first + twist));
      writer.append(row);
    }
    writer.commit();
  }
}

}  // namespace stoker::testing
