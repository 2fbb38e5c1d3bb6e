#include "tools/bench/workloads.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <map>
#include <random>

#include "lib/storage/preamble.h"
#include "lib/tensor/message.h"
#include "stoker/maintenance.h"
#include "stoker/source.h"

namespace stoker {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFashionMnist = "/usr/share/datasets/fashion-mnist";
constexpr std::size_t kLeastTokens = 1 << 20;

std::mt19937_64 seeded() { return std::mt19937_64(1); }  // NOLINT(bugprone-random-generator-seed)

Tensor random_tensor(DType dtype, const Shape& shape, std::mt19937_64& random) {
  Tensor tensor = Tensor::uninitialized(dtype, shape);
  for (auto rest = tensor.mutable_bytes(); !rest.empty();) {
    const std::uint64_t bits =
        random() & (dtype == DType::float32 ? 0xBFFFFFFFBFFFFFFF : ~std::uint64_t{0});  // No NaN.
    const std::size_t count = std::min(rest.size(), sizeof bits);
    std::memcpy(rest.data(), &bits, count);
    rest = rest.subspan(count);
  }
  return tensor;
}

void write_random(Writer& writer, const Schema& fields, std::int64_t rows) {
  std::mt19937_64 random = seeded();
  constexpr std::int64_t kBlock = 500;
  for (std::int64_t done = 0; done < rows; done += kBlock) {
    Columns columns;
    for (const Field& field : fields) {
      const Shape shape = field.shape.stacked(std::min(kBlock, rows - done));
      columns.emplace_back(field.name, Column::stacked(random_tensor(field.dtype, shape, random)));
    }
    writer.append_columns(columns);
  }
}

template <typename Token>
void write_tokens(Writer& writer, const fs::path& file, const std::vector<std::int64_t>& lengths) {
  std::mt19937_64 random = seeded();
  const auto count =
      static_cast<std::int64_t>(fs::exists(file) ? std::max(fs::file_size(file) / 2, kLeastTokens) : kLeastTokens);
  const Tensor corpus = random_tensor(DType::uint16, {count}, random);
  std::ifstream(file, std::ios::binary).read(reinterpret_cast<char*>(corpus.mutable_bytes().data()), 2 * count);
  const auto ids = corpus.values<std::uint16_t>();
  const Tensor tokens = Tensor::of(std::vector<Token>(ids.begin(), ids.end()));
  for (const std::int64_t length : lengths) {
    writer.append({{"tokens", tokens.slice(static_cast<std::int64_t>(random() % (count - length)), length)}});
  }
}

}  // namespace

LoaderOptions Workload::options(int threads) const {
  LoaderOptions options{
      .batch_size = batch_size, .shuffle = Shuffle::global, .collate = Collate::stack, .threads = threads};
  if (name == "D") options.pad = {{"tokens", 0}};
  return options;
}

Workload Workload::repeated_to(double bytes) const {
  const auto times = static_cast<std::size_t>(std::ceil(bytes / static_cast<double>(inspect(path).stored_bytes)));
  const fs::path larger = message(path.native(), "-times-", times);
  if (!fs::exists(larger / kManifestName)) merge(std::vector(times, path), larger);
  return {name, batch_size, larger};
}

std::vector<Workload> Workloads::among(std::string_view letters, Codec codec) const {
  const std::map<std::string, std::int64_t> batch_sizes{{"A", 256}, {"B", 64}, {"C", 64}, {"D", 64}, {"E", 1024}};
  std::vector<Workload> found;
  for (const std::string& name : chosen_) {
    if (!letters.contains(name)) continue;
    const fs::path path = folder_ / (codec == Codec::none ? name : name + "-zstd");
    if (!fs::exists(path / kManifestName)) {
      Writer writer(path, {.compress = codec});
      fill(name, writer);
      writer.commit();
    }
    found.push_back({name, batch_sizes.at(name), path});
  }
  return found;
}

bool Workloads::has_real_content(const std::string& name) const {
  if (name == "A") return fs::exists(kFashionMnist);
  return (name == "B" || name == "D") && fs::exists(folder_ / "tokens.bin") &&
         fs::file_size(folder_ / "tokens.bin") >= 2 * kLeastTokens;
}

fs::path Workloads::table(std::int64_t rows, std::int64_t shards) const {
  fs::path path = folder_ / message("table-", rows, '-', shards);
  if (fs::exists(path / kManifestName)) return path;
  Writer writer(path, {.shard_size = static_cast<std::uint64_t>(rows / shards * 64)});
  write_random(writer, {{"features", DType::float32, {16}}}, rows);
  writer.commit();
  return path;
}

void Workloads::fill(const std::string& name, Writer& writer) const {
  const Field label{"label", DType::uint8};
  if (name == "A" && has_real_content(name)) {
    const fs::path folder = kFashionMnist;
    SourceReader reader(
        {{folder / "train-images-idx3-ubyte.gz", "image"}, {folder / "train-labels-idx1-ubyte.gz", "label"}});
    while (const auto block = reader.next()) writer.append_columns(*block);
  } else if (name == "A") {
    write_random(writer, {{"image", DType::uint8, {28, 28}}, label}, 60'000);
  } else if (name == "B") {
    write_tokens<std::uint16_t>(writer, folder_ / "tokens.bin", std::vector<std::int64_t>(250'000, 2048));
  } else if (name == "C") {
    write_random(writer, {{"image", DType::uint8, {224, 224, 3}}, label}, 8'000);
  } else if (name == "D") {
    write_tokens<std::int32_t>(writer, folder_ / "tokens.bin", document_lengths(200'000, 300, 0.6));
  } else {
    write_random(writer, {{"features", DType::float32, {16}}}, 8'000'000);
  }
}

std::vector<std::int64_t> document_lengths(std::int64_t count, double median, double sigma) {
  std::mt19937_64 random = seeded();
  std::lognormal_distribution<double> length(std::log(median), sigma);
  std::vector<std::int64_t> lengths(count);
  for (std::int64_t& entry : lengths) entry = std::max<std::int64_t>(std::llround(length(random)), 1);
  return lengths;
}

}  // namespace stoker
