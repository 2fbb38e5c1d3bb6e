#include <sched.h>

#include <algorithm>
#include <atomic>
#include <catch2/generators/catch_generators.hpp>
#include <chrono>
#include <fstream>
#include <set>
#include <sstream>
#include <thread>

#include "tests/support/fixtures.h"

namespace stoker::testing {
namespace {

using namespace std::chrono_literals;

// Large enough for a batch of them to come from the pool.
std::vector<TensorMap> images(int count) {
  std::mt19937_64 random(1);
  std::vector<TensorMap> rows;
  rows.reserve(count);
  for (std::int64_t id = 0; id < count; ++id) {
    rows.push_back({{"id", Tensor::scalar(id)},
                    {"image", random_tensor(DType::boolean, {50, 60}, random)},
                    {"tokens", tokens_of(id)}});
  }
  return rows;
}

bool holds(const Batch& batch, const std::vector<TensorMap>& rows) {
  for (std::size_t i = 0; i < batch.size(); ++i) {
    if (batch[i] != rows[batch.indices()[i]] || batch.tensor("image")[i] != batch[i]["image"]) return false;
  }
  return true;
}

Rows indices_of(Loader& loader) {
  Rows rows;
  for (const Batch& batch : loader) rows.append_range(batch.indices());
  return rows;
}

// The file that the kernel has mapped at these bytes, if any.
std::filesystem::path file_behind(std::span<const std::byte> bytes) {
  const auto address = reinterpret_cast<std::uintptr_t>(bytes.data());
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    std::uintptr_t first = 0;
    std::uintptr_t end = 0;
    char dash = 0;
    std::istringstream(line) >> std::hex >> first >> dash >> end;
    if (first <= address && address + bytes.size() <= end) return line.substr(std::min(line.find('/'), line.size()));
  }
  return {};
}

class OnOneCore {
 public:
  OnOneCore() {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    REQUIRE(sched_getaffinity(0, sizeof before_, &before_) == 0);
    REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
  }
  ~OnOneCore() { sched_setaffinity(0, sizeof before_, &before_); }

 private:
  cpu_set_t before_{};
};

TEST_CASE("an epoch has each row exactly once, byte for byte") {
  const auto rows = images(203);
  Folder folder;
  const Dataset data = folder.write(rows, {.shard_size = 100'000, .compress = GENERATE(Codec::none, Codec::zstd)});
  for (const Collate collate : {Collate::views, Collate::stack}) {
    for (const Shuffle shuffle : {Shuffle::none, Shuffle::global, Shuffle::block}) {
      for (const int batch_size : {1, 16, 500}) {
        std::vector<int> seen(rows.size());
        for (const Batch& batch : epoch_of(data, {.batch_size = batch_size, .shuffle = shuffle, .collate = collate})) {
          REQUIRE(holds(batch, rows));
          for (const std::int64_t row : batch.indices()) ++seen[row];
        }
        CHECK(seen == std::vector<int>(rows.size(), 1));
      }
    }
  }
}

TEST_CASE("with views, each example lies inside its shard's mapping") {
  Folder folder;
  const Dataset data = folder.write(images(60), {.shard_size = 50'000});
  const Shuffle shuffle = GENERATE(Shuffle::none, Shuffle::global);
  std::set<std::filesystem::path> files;
  for (const Batch& batch : epoch_of(data, {.batch_size = 8, .shuffle = shuffle})) {
    for (const char* name : {"image", "tokens"}) {
      for (const TensorExample& example : batch.examples(name)) {
        files.insert(file_behind(example.data.bytes()));
        CHECK(!example.data.writable());
      }
    }
  }
  const auto shards = inspect(std::filesystem::canonical(folder.last)).shards;
  CHECK(shards.size() > 1);
  CHECK(files == std::set(shards.begin(), shards.end()));

  const Batch first = epoch_of(data, {.batch_size = 8, .shuffle = shuffle})[0];
  CHECK(file_behind(first.tensor("image").bytes()).empty() == (shuffle == Shuffle::global));
}

TEST_CASE("with views, a compressed field is decoded and the others stay views") {
  Folder folder;
  const auto rows = images(40);
  const Dataset data = folder.write(rows, {.compress_fields = {{"image", Codec::zstd}}});
  const Batch batch = epoch_of(data, {.batch_size = 8, .shuffle = Shuffle::global})[0];
  CHECK(holds(batch, rows));
  CHECK(file_behind(batch[0]["image"].bytes()).empty());
  CHECK(file_behind(batch[0]["tokens"].bytes()).extension() == ".shard");
}

TEST_CASE("a stacked batch is aligned, writable and private") {
  Folder folder;
  const auto rows = images(40);
  const Dataset data = folder.write(rows);
  for (const Batch& batch : epoch_of(data, {.batch_size = 8, .collate = Collate::stack})) {
    for (const char* name : {"id", "image"}) {
      CHECK(reinterpret_cast<std::uintptr_t>(batch.tensor(name).bytes().data()) % 64 == 0);
      std::ranges::fill(batch.tensor(name).mutable_bytes(), std::byte{1});
    }
  }
  CHECK(std::ranges::equal(data, rows));
}

TEST_CASE("batches are the same at 1, 2 and 8 threads, and on one core") {
  Folder folder;
  const Dataset data = folder.write(images(150), {.shard_size = 100'000});
  const Shuffle shuffle = GENERATE(Shuffle::global, Shuffle::block);
  const Stage draw{"draw", [](Batch& batch) { batch.set("drawn", Tensor::scalar(batch.seed(0))); }};
  const auto run = [&](int threads) {
    Loader loader(data, {.batch_size = 7,
                         .shuffle = shuffle,
                         .seed = 9,
                         .collate = Collate::stack,
                         .pad = {{"tokens", 0}},
                         .stages = {draw},
                         .threads = threads});
    std::vector<Tensor> tensors;
    for (int epoch = 0; epoch < 2; ++epoch) {
      for (const Batch& batch : loader) {
        for (const Batch::Entry& entry : batch.entries()) tensors.push_back(entry.tensor);
      }
    }
    return tensors;
  };
  const std::vector<Tensor> expected = run(1);
  CHECK(expected.size() == 2 * 22 * 4);
  CHECK(run(2) == expected);
  CHECK(run(8) == expected);
  const OnOneCore pinned;
  CHECK(Loader(data).options().threads == 1);
  CHECK(run(0) == expected);
  CHECK(run(8) == expected);
}

TEST_CASE("a held batch is unchanged after its loader moves on, and after the loader and dataset are gone") {
  const auto rows = images(100);
  const Collate collate = GENERATE(Collate::views, Collate::stack);
  std::vector<Batch> held;
  Tensor alone;
  {
    Folder folder;
    Loader loader(folder.write(rows, {.shard_size = 100'000, .compress = GENERATE(Codec::none, Codec::zstd)}),
                  {.batch_size = 10, .shuffle = Shuffle::global, .collate = collate});
    for (const Batch& batch : loader) held.push_back(batch);
    for (const Batch& batch : loader) {
      if (batch.indices()[0] % 2 == 0) held.push_back(batch);
    }
    indices_of(loader);
  }
  for (const Batch& batch : held) CHECK(holds(batch, rows));
  const std::int64_t row = held[0].indices()[3];
  alone = held[0].examples("image")[3].data;
  held.clear();
  CHECK(alone == rows[row]["image"]);
}

TEST_CASE("leaving a loop early stops the work") {
  Folder folder;
  std::atomic<int> started = 0;
  const Stage slow{"slow", [&](Batch&) {
                     ++started;
                     std::this_thread::sleep_for(1ms);
                   }};
  Loader loader(folder.numbered(1000), {.stages = {slow}, .threads = 4, .prefetch = 6});
  int taken = 0;
  for ([[maybe_unused]] const Batch& batch : loader) {
    if (++taken == 3) break;
  }
  const int at_break = started;
  CHECK(at_break <= 3 + 6);
  std::this_thread::sleep_for(30ms);
  CHECK(started == at_break);
}

TEST_CASE("workers run ahead of a consumer that does not ask, within the bound on bytes") {
  Folder folder;
  const Dataset data = folder.write(images(100));
  const auto [bytes, ahead] = GENERATE(std::pair{1 << 30, 8}, std::pair{100'000, 3}, std::pair{1, 1});
  std::atomic<int> made = 0;
  Loader loader(data, {.batch_size = 10,
                       .collate = Collate::stack,
                       .stages = {{"count", [&](Batch&) { ++made; }}},
                       .threads = 2,
                       .prefetch = 8,
                       .prefetch_bytes = static_cast<std::uint64_t>(bytes)});
  const auto pass = loader.begin();
  *pass;
  const int least = std::thread::hardware_concurrency() > 1 ? 2 : 1;
  for (int waited = 0; made < least && waited < 10'000; ++waited) std::this_thread::sleep_for(1ms);
  std::this_thread::sleep_for(20ms);
  CHECK(made >= least);
  CHECK(made <= 1 + ahead);
}

TEST_CASE("damage surfaces at its own step, after all earlier batches") {
  Folder folder;
  const auto rows = images(100);
  folder.write(rows);
  const std::filesystem::path shard = inspect(folder.last).shards[0];
  std::string bytes = read_file(shard);
  const auto image = rows[75]["image"].bytes();
  bytes[bytes.find(std::string_view(reinterpret_cast<const char*>(image.data()), image.size())) + 100] ^= 1;
  write_file(shard, bytes);

  Loader loader(Dataset::open(folder.last),
                {.batch_size = 10, .collate = GENERATE(Collate::views, Collate::stack), .threads = GENERATE(1, 4)});
  auto pass = loader.begin();
  for (int step = 0; step < 7; ++step) REQUIRE(holds(pass.next().value(), rows));
  for (int again = 0; again < 2; ++again) {
    check_error(ErrorCode::corrupt, {shard, "\"image\"", "checksum"}, [&] { pass.next(); });
  }
}

TEST_CASE("damage anywhere in a large row is found, in every epoch") {
  std::mt19937_64 random(1);
  std::vector<TensorMap> rows(4);
  for (TensorMap& row : rows) row.put("x", random_tensor(DType::uint8, {40'001}, random));
  Folder folder;
  folder.write(rows);
  const std::filesystem::path shard = inspect(folder.last).shards[0];
  std::string bytes = read_file(shard);
  const std::string_view start(reinterpret_cast<const char*>(rows[2]["x"].bytes().data()), 16);
  bytes[bytes.find(start) + GENERATE(0, 16'384, 40'000)] ^= 1;
  write_file(shard, bytes);
  Loader loader(Dataset::open(folder.last).take(Rows{2}), {.collate = Collate::stack});
  for (int epoch = 0; epoch < 2; ++epoch) check_error(ErrorCode::corrupt, {"row 2"}, [&] { indices_of(loader); });
}

TEST_CASE("damage late in a batch of many pages is found") {
  const std::int64_t size = GENERATE(4096, 32'768, 32'769);
  std::mt19937_64 random(1);
  std::vector<TensorMap> rows(70);
  for (TensorMap& row : rows) row.put("x", random_tensor(DType::uint8, {size}, random));
  Folder folder;
  folder.write(rows);
  const std::filesystem::path shard = inspect(folder.last).shards[0];
  std::string bytes = read_file(shard);
  const std::string_view start(reinterpret_cast<const char*>(rows.back()["x"].bytes().data()), 16);
  bytes[bytes.find(start) + size - 1] ^= 1;
  write_file(shard, bytes);
  Loader loader(Dataset::open(folder.last), {.batch_size = 70, .collate = Collate::stack});
  for (int epoch = 0; epoch < 2; ++epoch) check_error(ErrorCode::corrupt, {"row 69"}, [&] { indices_of(loader); });
}

TEST_CASE("batches of a wide table stay as they are while held, even past their loader") {
  std::mt19937_64 random(1);
  std::vector<TensorMap> rows(200);
  for (TensorMap& row : rows) {
    for (int field = 0; field < 40; ++field) row.put(std::to_string(field), random_tensor(DType::uint8, {300}, random));
  }
  Folder folder;
  folder.write(rows);
  std::vector<Batch> held;
  {
    Loader loader(Dataset::open(folder.last), {.batch_size = 8, .shuffle = Shuffle::global, .collate = Collate::stack});
    for (int epoch = 0; epoch < 3; ++epoch) {
      for (const Batch& batch : loader) {
        if (batch.indices()[0] % 3 == 0) held.push_back(batch);
      }
    }
  }
  REQUIRE(held.size() > 10);
  for (const Batch& batch : held) {
    for (std::size_t i = 0; i < batch.size(); ++i) REQUIRE(batch[i] == rows[batch.indices()[i]]);
  }
}

TEST_CASE("each pass is a new epoch, but one peek is free") {
  Folder folder;
  const Dataset data = folder.numbered(50);
  const LoaderOptions options{.batch_size = 8, .shuffle = Shuffle::global};
  Loader plain(data, options);
  const std::vector epochs{indices_of(plain), indices_of(plain), indices_of(plain)};
  CHECK(epochs[0] != epochs[1]);

  Loader loader(data, options);
  CHECK(loader.steps() == 7);
  *loader.begin();
  CHECK(indices_of(loader) == epochs[0]);
  *loader.begin();
  CHECK(indices_of(loader) == epochs[2]);
  loader.set_epoch(1);
  CHECK(indices_of(loader) == epochs[1]);

  const auto stale = loader.begin();
  const auto fresh = loader.begin();
  check_error(ErrorCode::invalid_argument, {"stale"}, [&] { *stale; });
}

TEST_CASE("a batch that is put back does not count, and comes again") {
  Folder folder;
  const Dataset data = folder.numbered(50);
  const LoaderOptions options{.batch_size = 8, .shuffle = Shuffle::global};
  Loader loader(data, options);
  auto pass = loader.begin();
  pass.put_back();
  for (const Batch& expected : epoch_of(data, options)) {
    const LoaderState before = loader.state_dict();
    pass.next();
    CHECK(loader.state_before_last_batch().values == before.values);
    pass.put_back();
    CHECK(loader.state_dict().values == before.values);
    CHECK(std::ranges::equal(pass.next().value().indices(), expected.indices()));
  }
  CHECK(!pass.next());
}

TEST_CASE("drop_last leaves out only the rows that do not fill a batch") {
  Folder folder;
  const Dataset data = folder.numbered(50);
  CHECK(epoch_of(data, {.batch_size = 8}).back().size() == 2);
  CHECK(epoch_of(data, {.batch_size = 8, .drop_last = true}).size() == 6);
  CHECK(epoch_of(data, {.batch_size = 10, .drop_last = true}).size() == 5);
  CHECK(epoch_of(data, {.batch_size = 51, .drop_last = true}).empty());
}

TEST_CASE("several loaders run at once on one dataset") {
  Folder folder;
  const auto rows = images(120);
  const Dataset data = folder.write(rows, {.shard_size = 50'000, .compress = Codec::zstd});
  std::atomic<int> right = 0;
  std::vector<std::jthread> consumers;
  consumers.reserve(4);
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    consumers.emplace_back([&, seed] {
      const LoaderOptions options{.batch_size = 10, .shuffle = Shuffle::global, .seed = seed, .threads = 3};
      for (const Batch& batch : Loader(data, options)) right += holds(batch, rows) ? 1 : 0;
    });
  }
  consumers.clear();
  CHECK(right == 4 * 12);
}

}  // namespace
}  // namespace stoker::testing
