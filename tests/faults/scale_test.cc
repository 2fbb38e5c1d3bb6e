#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <catch2/generators/catch_generators.hpp>
#include <cstring>
#include <fstream>

#include "lib/storage/format.pb.h"
#include "lib/storage/preamble.h"
#include "lib/storage/shard_cache.h"
#include "stoker/limits.h"
#include "tests/faults/forgery.h"
#include "tests/storage/files.h"

namespace stoker::testing {
namespace {

constexpr std::int64_t kGiB = std::int64_t{1} << 30;
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr int kSecondsToRefuse = 20;
#else
constexpr int kSecondsToRefuse = 1;
#endif

// Lowers one of the process's limits while it lives.
class Cap {
 public:
  Cap(int resource, rlim_t value) : resource_(resource) {
    getrlimit(resource, &before_);
    const rlimit lowered{value, before_.rlim_max};
    setrlimit(resource, &lowered);
  }
  Cap(const Cap&) = delete;
  Cap& operator=(const Cap&) = delete;
  ~Cap() { setrlimit(resource_, &before_); }

 private:
  int resource_;
  rlimit before_{};
};

// `call` must throw ErrorCode::limit in a child that has 1 GiB more of memory. The kernel ends one that takes long.
void check_past_limit(const std::string& limit, const std::function<void()>& call) {
  CAPTURE(limit);
  const pid_t child = fork();
  if (child == 0) {
    rlim_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    const Cap memory(RLIMIT_AS, pages * getpagesize() + kGiB);
    const Cap seconds(RLIMIT_CPU, kSecondsToRefuse);
    try {
      call();
    } catch (const Error& error) {
      _exit(error.code() == ErrorCode::limit && std::strstr(error.what(), limit.c_str()) != nullptr ? 0 : 1);
    } catch (...) {
      _exit(2);
    }
    _exit(3);
  }
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK(status == 0);
}

std::int64_t mapped_shards() {
  std::ifstream maps("/proc/self/maps");
  std::int64_t count = 0;
  for (std::string line; std::getline(maps, line);) count += line.ends_with(".shard") ? 1 : 0;
  return count;
}

void write_one_row_shards(const fs::path& path, std::int64_t count) {
  Writer writer(path, {.shard_size = 1, .threads = 1});
  writer.append_columns({{"id", Column::stacked(Tensor::of(counting(0, count)))}});
  writer.commit();
}

// Returns the most shards that were mapped at once, going by a look at every `interval`th batch.
std::int64_t check_shuffled_epoch(const Dataset& dataset, const LoaderOptions& options, int interval) {
  Rows seen;
  std::int64_t most_mapped = 0;
  int step = 0;
  for (const Batch& batch : Loader(dataset, options)) {
    const Tensor ids = batch.tensor("id");
    REQUIRE(ids == Tensor::of(batch.indices()));
    seen.append_range(batch.indices());
    if (++step % interval == 0) most_mapped = std::max(most_mapped, mapped_shards());
  }
  std::ranges::sort(seen);
  CHECK((seen == counting(0, dataset.size())));
  return most_mapped;
}

TEST_CASE("a header past a limit is refused within a second and 1 GiB") {
  const Folder folder;
  const fs::path manifest = folder.path / "manifest.pb";
  const fs::path shard = folder.path / "forged.shard";
  const auto check_both = [&](const std::string& limit, const std::string& manifest_header,
                              const std::string& shard_header) {
    write_file(manifest, seal_manifest(manifest_header));
    write_file(shard, seal_shard({shard_header, ""}));
    check_past_limit(limit, [&] { Dataset::open(folder.path); });
    check_past_limit(limit, [&] { Dataset::open(shard); });
  };
  format::Manifest fields;
  format::Shard columns;
  const auto check_field = [&](const std::string& limit, const std::string& name,
                               const std::vector<std::int64_t>& dims) {
    format::Field& field = *fields.add_fields()->mutable_field();
    field.set_name(name);
    field.set_dtype(static_cast<int>(DType::uint8));
    field.mutable_shape()->Add(dims.begin(), dims.end());
    *columns.add_columns()->mutable_field() = field;
    columns.set_rows(1);
    check_both(limit, fields.SerializeAsString(), columns.SerializeAsString());
  };
  SECTION("dimensions") { check_field("64 dimensions", "x", std::vector<std::int64_t>(1'000'000, 1)); }
  // NOLINTNEXTLINE(bugprone-string-constructor)
  SECTION("a name") { check_field("4096 bytes", std::string(10'000'000, 'x'), {}); }
  SECTION("a tensor's size") { check_field(std::to_string(kMaxTensorBytes), "x", {kGiB, kGiB}); }
  SECTION("fields") {
    fields.add_fields();
    columns.add_columns();
    const auto repeated = [](std::string entry) {
      while (entry.size() < 60'000'000) entry += entry;  // Parsed, these would take 2 GiB.
      return entry;
    };
    check_both("1048576 fields", repeated(fields.SerializeAsString()), repeated(columns.SerializeAsString()));
  }
  SECTION("the header's size") {
    const auto preamble = encode_preamble(kManifestMagic, {kPreambleSize, kMaxHeaderBytes + 1, {}});
    write_file(manifest, std::string(reinterpret_cast<const char*>(preamble.data()), preamble.size()));
    fs::resize_file(manifest, kPreambleSize + kMaxHeaderBytes + 1);
    check_past_limit(std::to_string(kMaxHeaderBytes), [&] { Dataset::open(folder.path); });
  }
}

TEST_CASE("a writer refuses more rows than a reader would take") {
  const Folder folder;
  check_past_limit(std::to_string(kMaxRows), [&] {
    Writer(folder.path).append_columns({{"x", Column::stacked(Tensor::zeros(DType::uint8, {kMaxRows + 1, 0}))}});
  });
}

TEST_CASE("shards past the budget for mappings come and go, and are checked again each time") {
  const Folder folder;
  write_one_row_shards(folder.path, 400);
  const MappingBudget before = std::exchange(resident_budget(), {40, kGiB});
  const std::shared_ptr<void> restore(nullptr, [&](void*) { resident_budget() = before; });
  const Dataset dataset = Dataset::open(folder.path);
  const Collate collate = GENERATE(Collate::views, Collate::stack);
  const LoaderOptions options{.batch_size = 4, .shuffle = Shuffle::global, .collate = collate, .threads = 2};
  ids_in(dataset.take(Slice{0, 40}));
  const TensorMap held = dataset[300];
  CHECK(held["id"].item<std::int64_t>() == 300);
  CHECK(check_shuffled_epoch(dataset, options, 5) < 200);
  CHECK(held["id"].item<std::int64_t>() == 300);

  ids_in(dataset.take(Slice{100, 100}));
  const fs::path shard = inspect(folder.path).shards[100];
  write_file(shard, read_file(shard).replace(64, 1, "x"));
  check_error(ErrorCode::corrupt, {shard, "row 100"}, [&] { dataset.copy_row(100); });
}

TEST_CASE("10,000 fields work") {
  TensorMap row;
  for (int i = 0; i < 10'000; ++i) row.put("layer." + std::to_string(i), Tensor::of(std::vector<int>(i % 9, i)));
  Folder folder;
  const Dataset dataset = folder.write({row, row, row}, {.compress = Codec::zstd, .threads = 1});
  CHECK((dataset[2] == row));
  CHECK((epoch_of(dataset, {.batch_size = 2, .collate = Collate::stack}).at(0)[1] == row));
  CHECK(verify(folder.last).empty());
}

TEST_CASE("70,000 shards open at once and run a shuffled epoch with 64 descriptors", "[.slow]") {
  const Folder folder;
  const Cap descriptors(RLIMIT_NOFILE, 64);
  write_one_row_shards(folder.path, 70'000);
  REQUIRE(inspect(folder.path).shards.size() == 70'000);
  const Dataset dataset = Dataset::open(folder.path);
  CHECK(mapped_shards() == 0);
  for (const auto& [collate, batch_size] : {std::pair(Collate::views, 256), std::pair(Collate::stack, 1024)}) {
    // Linux allows 65,530 mappings unless it is told otherwise, as many systems now are.
    const LoaderOptions options{.batch_size = batch_size, .shuffle = Shuffle::global, .collate = collate, .threads = 8};
    CHECK(check_shuffled_epoch(dataset, options, 8192 / batch_size) < 60'000);
  }
  CHECK(verify(folder.path).empty());
}

// Bytes that differ from those a multiple of 2^31 away, and compress.
Tensor pattern(std::int64_t first, std::int64_t count) {
  constexpr std::int64_t kPeriod = 251;
  Tensor tensor = Tensor::uninitialized(DType::uint8, {count});
  const std::span<std::uint8_t> values = tensor.mutable_values<std::uint8_t>();
  for (std::int64_t i = 0; i < std::min(kPeriod, count); ++i) values[i] = (first + i) % kPeriod;
  for (std::int64_t done = kPeriod; done < count; done *= 2) {
    std::memcpy(&values[done], values.data(), std::min(done, count - done));
  }
  return tensor;
}

TEST_CASE("a shard over 4 GiB with more than 2^32 rows works", "[.slow]") {
  constexpr std::int64_t kBlock = 16 << 20;
  constexpr std::int64_t kRows = 4 * kGiB + kBlock;
  const Folder folder;
  Writer writer(folder.path, {.shard_size = 100 * kGiB});
  for (std::int64_t first = 0; first < kRows; first += kBlock) {
    writer.append_columns({{"x", Column::stacked(pattern(first, kBlock))}});
  }
  writer.commit();
  REQUIRE(fs::file_size(inspect(folder.path).shards.at(0)) > 4 * kGiB);

  const Dataset dataset = Dataset::open(folder.path);
  REQUIRE(dataset.size() == kRows);
  for (const std::int64_t row : {2 * kGiB - 1, 2 * kGiB, 4 * kGiB - 1, 4 * kGiB, kRows - 1}) {
    CHECK(dataset[row]["x"].item<std::uint8_t>() == row % 251);
  }
  Loader loader(dataset, {.batch_size = 4096, .shuffle = Shuffle::global, .collate = Collate::stack});
  CHECK(loader.steps() == kRows / 4096);
  const Batch batch = loader.begin().next().value();
  CHECK(std::ranges::max(batch.indices()) > 4 * kGiB);
  CHECK(std::ranges::equal(batch.tensor("x").values<std::uint8_t>(), batch.indices(), {}, {},
                           [](std::int64_t row) { return row % 251; }));
  CHECK(verify(folder.path).empty());
}

TEST_CASE("a tensor over 2 GiB works", "[.slow]") {
  const Codec codec = GENERATE(Codec::none, Codec::zstd);
  const std::vector<TensorMap> rows{{{"x", pattern(1, 5)}}, {{"x", pattern(0, 2 * kGiB + 7)}}, {{"x", pattern(2, 9)}}};
  Folder folder;
  const Dataset dataset = folder.write(rows, {.shard_size = 3 * kGiB, .compress = codec});
  CHECK(std::ranges::equal(dataset, rows));
  CHECK((load_batch(dataset, Rows{1}, {.flat = {"x"}}).tensor("x") == rows[1]["x"]));
  CHECK(dataset.windows("x", 4)[kGiB / 2 + 2]["x"] == pattern(2 * kGiB + 3, 4));
  CHECK(verify(folder.last).empty());
}

}  // namespace
}  // namespace stoker::testing
