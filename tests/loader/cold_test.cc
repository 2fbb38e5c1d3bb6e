#include <catch2/generators/catch_generators.hpp>
#include <cstdlib>
#include <cstring>
#include <ranges>
#include <utility>

#include "lib/storage/machine.h"
#include "lib/storage/mapping.h"
#include "lib/storage/shard_cache.h"
#include "tests/support/fixtures.h"

namespace stoker::testing {
namespace {

constexpr std::int64_t kRows = 640;
constexpr std::int64_t kImageBytes = 150'001;
constexpr double kSmallMemory = 60e6;

double cached_bytes_of(const std::filesystem::path& path) {
  double total = 0;
  for (const std::filesystem::path& shard : inspect(path).shards) {
    const Mapping mapping(shard);
    total += cached_share(mapping.bytes()) * static_cast<double>(mapping.bytes().size());
  }
  return total;
}

// Call it after evicting the dataset.
void skip_if_still_cached(const std::filesystem::path& path) {
  if (cached_bytes_of(path) > 1e6) SKIP("the temporary folder is in memory");
}

// Lets a test change `usable_memory`.
class AnyMemory {
 public:
  AnyMemory() = default;
  AnyMemory(const AnyMemory&) = delete;
  AnyMemory& operator=(const AnyMemory&) = delete;
  ~AnyMemory() { usable_memory() = real_; }

 private:
  double real_ = usable_memory();
};

// About 100 MB, of which none is in the page cache.
class Cold : AnyMemory {
 public:
  Cold() {
    Writer writer(path_, {.shard_size = 40 << 20});
    for (std::int64_t id = 0; id < kRows; ++id) writer.append(row(id));
    writer.commit();
    evict(path_);
  }

  const std::filesystem::path& path() const { return path_; }

  TensorMap row(std::int64_t id) const {
    return {{"image", noise_.slice(id, kImageBytes)},
            {"patch", noise_.slice(3 * id, 4000 + id)},
            {"id", Tensor::scalar(id)}};
  }

  void check_epoch(Loader& loader) const {
    std::int64_t rows = 0;
    for (const Batch& batch : loader) {
      for (std::size_t i = 0; i < batch.size(); ++i, ++rows) REQUIRE(batch[i] == row(batch.indices()[i]));
    }
    CHECK(rows == kRows);
  }

  double cached_bytes() const { return cached_bytes_of(path_); }

 private:
  Folder folder_;
  std::filesystem::path path_ = folder_.path / "data";
  std::mt19937_64 random_{1};
  Tensor noise_ = random_tensor(DType::uint8, {kImageBytes + kRows}, random_);
};

TEST_CASE_METHOD(Cold, "a cold epoch has the right rows, whether or not the data fits in memory") {
  for (const double memory : {1e10, 1.5e8, kSmallMemory}) {
    usable_memory() = memory;
    for (const Shuffle shuffle : {Shuffle::none, Shuffle::block, Shuffle::global}) {
      for (const Collate collate : {Collate::stack, Collate::views}) {
        CAPTURE(memory, shuffle, collate);
        evict(path());
        Loader loader(Dataset::open(path()), {.batch_size = 7, .shuffle = shuffle, .collate = collate, .threads = 3});
        LoaderState state = loader.state_dict();
        if (shuffle == Shuffle::block) state.values["block_lanes_run_window"] = Rows{6, 2, 2};  // Many windows.
        loader.load_state_dict(state);
        check_epoch(loader);
      }
    }
  }
}

TEST_CASE_METHOD(Cold, "data that fits in memory stays cached, and larger data passes the cache by") {
  skip_if_still_cached(path());
  const bool fits = GENERATE(true, false);
  usable_memory() = fits ? 1e10 : kSmallMemory;
  Loader loader(Dataset::open(path()), {.batch_size = 7, .shuffle = Shuffle::global, .collate = Collate::stack});
  for (int epoch = 0; epoch < 2; ++epoch) check_epoch(loader);
  CHECK((fits ? cached_bytes() > 90e6 : cached_bytes() < 20e6));
}

TEST_CASE_METHOD(Cold, "some fields, some rows or one rank's share read little more than their own bytes") {
  skip_if_still_cached(path());
  const Dataset data = Dataset::open(path());
  const Shuffle shuffle = GENERATE(Shuffle::none, Shuffle::global);
  const LoaderOptions options{.batch_size = 10, .shuffle = shuffle, .collate = Collate::stack};
  const double share = kRows / 8.0 * (kImageBytes + 8192);
  SECTION("fields") {
    epoch_of(data.select({"patch", "id"}), options);
    CHECK(cached_bytes() < 1.2 * kRows * 4400);
  }
  SECTION("rows") {
    epoch_of(data.take(Slice{0, kRows / 8, 8}), options);
    CHECK(cached_bytes() < 1.2 * share);
  }
  SECTION("a rank") {
    LoaderOptions ranked = options;
    ranked.world_size = 8;
    epoch_of(data, ranked);
    CHECK(cached_bytes() < 1.2 * share);
  }
}

// Rows of a page each, none of them cached.
class ColdPages : AnyMemory {
 public:
  static constexpr std::int64_t kCount = 24'000;
  static constexpr double kBytes = kCount * 4096.0;

  ColdPages() {
    Writer(path_, {.shard_size = 30 << 20}).commit(Columns{{"x", Column::stacked(values_)}});
    evict(path_);
    skip_if_still_cached(path_);
  }
  ColdPages(const ColdPages&) = delete;
  ColdPages& operator=(const ColdPages&) = delete;
  ~ColdPages() {
    for (const char* name : {"WORLD_SIZE", "LOCAL_WORLD_SIZE", "MASTER_ADDR"}) unsetenv(name);
  }

  Dataset open() const { return Dataset::open(path_); }
  double cached_share() const { return cached_bytes_of(path_) / kBytes; }

  // With small windows, if it has any.
  void read(Loader loader, std::size_t sources, std::int64_t steps) const {
    LoaderState state = loader.state_dict();
    state.values["block_lanes_run_window"] =
        Rows(std::from_range, std::views::repeat(Rows{16, 64, 2}, sources) | std::views::join);
    loader.load_state_dict(state);
    for (const Batch& batch : loader) {
      for (std::size_t i = 0; i < batch.size(); ++i) REQUIRE(batch[i]["x"] == values_[batch.indices()[i]]);
      if (--steps == 0) break;
    }
  }

 private:
  Folder folder_;
  std::filesystem::path path_ = folder_.path / "data";
  std::mt19937_64 random_{1};
  Tensor values_ = random_tensor(DType::uint8, {kCount, 4096}, random_);
};

TEST_CASE_METHOD(ColdPages, "ranks that share a machine read whole stretches, unless each has long runs of its own") {
  const auto [name, value, on_one_machine] = GENERATE(table<const char*, const char*, bool>(
      {{"LOCAL_WORLD_SIZE", "8", true}, {"LOCAL_WORLD_SIZE", "1", false}, {"MASTER_ADDR", "localhost", true}}));
  const Shuffle shuffle = GENERATE(Shuffle::none, Shuffle::global, Shuffle::block);
  CAPTURE(name, value, shuffle);
  setenv("WORLD_SIZE", "8", 1);
  setenv(name, value, 1);
  read(Loader(open(), {.batch_size = 8, .shuffle = shuffle, .collate = Collate::stack, .world_size = 8}), 1, kCount);
  CHECK((on_one_machine && shuffle != Shuffle::block ? cached_share() > 0.7 : cached_share() < 0.3));
}

TEST_CASE("small rows that lie close together are read without the rest") {
  constexpr std::int64_t kSmallRows = 2'000'000;
  std::mt19937_64 random(1);
  Folder folder;
  const std::filesystem::path path = folder.path / "data";
  Writer(path).commit(Columns{{"x", Column::stacked(random_tensor(DType::uint8, {kSmallRows, 16}, random))}});
  evict(path);
  skip_if_still_cached(path);
  Rows rows;
  for (std::int64_t first = 0; first < kSmallRows; first += 100'000)
    rows.append_range(std::views::iota(first, first + 1000));
  epoch_of(Dataset::open(path).take(rows), {.batch_size = 100, .shuffle = Shuffle::global, .collate = Collate::stack});
  CHECK(cached_bytes_of(path) < 3e6);
}

TEST_CASE_METHOD(ColdPages, "a block-shuffled mixture past memory's size reads whole runs, if they fit") {
  const bool fit = GENERATE(true, false);
  usable_memory() = fit ? 70e6 : 30e6;
  const Dataset data = open();
  const Mixture halves{{data.take(Slice{0, kCount / 2}), data.take(Slice{kCount / 2, kCount / 2})}, {1, 1}};
  read(Loader(halves, {.batch_size = 100, .shuffle = Shuffle::block, .collate = Collate::stack, .threads = 1}), 2, 20);
  // It has been through half of each source's first window, and looked ahead by a unit or two.
  CAPTURE(cached_share());
  CHECK((cached_share() > 0.2) == fit);
}

TEST_CASE("a cold epoch has the right rows where they are small and ragged") {
  constexpr std::int64_t kSmallRows = 200'000;
  Folder folder;
  folder.numbered(kSmallRows, 0, {.shard_size = 9 << 20, .compress = GENERATE(Codec::none, Codec::zstd)});
  for (const Shuffle shuffle : {Shuffle::none, Shuffle::block, Shuffle::global}) {
    evict(folder.last);
    std::int64_t rows = 0;
    for (const Batch& batch :
         Loader(Dataset::open(folder.last), {.batch_size = 500, .shuffle = shuffle, .collate = Collate::stack})) {
      REQUIRE(batch.tensor("id") == Tensor::of(batch.indices()));
      REQUIRE(batch[7]["tokens"] == tokens_of(batch.indices()[7]));
      rows += std::ssize(batch);
    }
    CHECK(rows == kSmallRows);
  }
}

TEST_CASE_METHOD(Cold, "a cold epoch has the right rows when no shard can stay mapped") {
  const MappingBudget real = std::exchange(resident_budget(), {0, 0});
  const std::shared_ptr<void> restore(nullptr, [&](void*) { resident_budget() = real; });
  usable_memory() = GENERATE(1e10, kSmallMemory);
  const std::int64_t batch_size = GENERATE(7, 640);
  Loader loader(Dataset::open(path()),
                {.batch_size = batch_size, .shuffle = Shuffle::global, .collate = Collate::stack});
  check_epoch(loader);
}

TEST_CASE_METHOD(Cold, "a shard that is replaced while it is open lends no rows, even with checksums off") {
  const std::vector shards = inspect(path()).shards;
  std::vector<Dataset> parts;  // Together they are too large for memory.
  for (int i = 0; i < 3; ++i) {
    const Dataset shard = Dataset::open(shards[0], {.checksums = false});
    REQUIRE(shard[0] == row(0));
    parts.push_back(shard.take(Slice{2, shard.size() - 2}));
  }
  std::filesystem::rename(shards[1], shards[0]);
  usable_memory() = kSmallMemory;
  std::int64_t rows = 0;
  for (const Batch& batch : Loader(Dataset::concat(parts), {.collate = Collate::stack}))
    REQUIRE(batch[0] == row(2 + rows++ % parts[0].size()));
  CHECK(rows == 3 * parts[0].size());
}

TEST_CASE_METHOD(Cold, "damage that is read ahead surfaces at its own row") {
  const std::filesystem::path shard = inspect(path()).shards[0];
  std::string bytes = read_file(shard);
  const Tensor image = row(0)["image"];
  const std::size_t first = bytes.find(std::string_view(reinterpret_cast<const char*>(image.bytes().data()), 64));
  bytes[first + 200 * kImageBytes + kImageBytes / 2] ^= 1;
  write_file(shard, bytes);
  for (const double memory : {1e10, kSmallMemory}) {
    for (const std::int64_t batch_size : {1, 7, 30}) {
      usable_memory() = memory;
      evict(path());
      std::int64_t next = 0;
      check_error(ErrorCode::corrupt, {"row 200"}, [&] {
        for (const Batch& batch :
             Loader(Dataset::open(path()), {.batch_size = batch_size, .collate = Collate::stack})) {
          for (std::size_t i = 0; i < batch.size(); ++i) REQUIRE(batch[i] == row(next++));
        }
      });
      CHECK(next == 200 / batch_size * batch_size);
    }
  }
}

TEST_CASE_METHOD(AnyMemory, "small rows past the cache are right, and damage among them stops every order") {
  constexpr std::int64_t kSmallRows = 950'000;
  constexpr std::int64_t kRowBytes = 100;
  usable_memory() = kSmallMemory;
  std::mt19937_64 random(1);
  const Tensor values = random_tensor(DType::uint8, {kSmallRows, kRowBytes}, random);
  Folder folder;
  const std::filesystem::path path = folder.path / "data";
  Writer(path, {.shard_size = 25 << 20}).commit(Columns{{"x", Column::stacked(values)}});
  const Shuffle shuffle = GENERATE(Shuffle::none, Shuffle::block);
  const auto count_right_rows = [&](std::int64_t& wrong) {
    evict(path);
    Loader loader(Dataset::open(path), {.batch_size = 1000, .shuffle = shuffle, .collate = Collate::stack});
    LoaderState state = loader.state_dict();
    if (shuffle == Shuffle::block) state.values["block_lanes_run_window"] = Rows{6, 2048, 2};
    loader.load_state_dict(state);
    std::int64_t right = 0;
    for (const Batch& batch : loader) {
      const std::byte* got = batch.tensor("x").bytes().data();
      for (const std::int64_t row : batch.indices())
        ++(std::memcmp(std::exchange(got, got + kRowBytes), &values.bytes()[row * kRowBytes], kRowBytes) == 0 ? right
                                                                                                              : wrong);
    }
    return right;
  };
  std::int64_t wrong = 0;
  CHECK(count_right_rows(wrong) == kSmallRows);

  const std::filesystem::path shard = inspect(path).shards[1];
  std::string bytes = read_file(shard);
  bytes[bytes.size() / 2] ^= 1;
  write_file(shard, bytes);
  check_error(ErrorCode::corrupt, {shard.filename().string(), "row"}, [&] { count_right_rows(wrong); });
  CHECK(wrong == 0);
}

TEST_CASE_METHOD(Cold, "batches too large for the CPU's cache are right, before their pages are checked and after") {
  const Dataset data = Dataset::open(path());
  const Shuffle shuffle = GENERATE(Shuffle::none, Shuffle::global);
  Loader loader(data, {.batch_size = 61, .shuffle = shuffle, .collate = Collate::stack});
  for (int epoch = 0; epoch < 2; ++epoch) check_epoch(loader);

  std::mt19937_64 random(1);
  Folder folder;
  const Tensor values = random_tensor(DType::uint8, {5000, 2049}, random);
  Writer(folder.path / "data").commit(Columns{{"x", Column::stacked(values)}});
  Loader narrow(Dataset::open(folder.path / "data"),
                {.batch_size = 4200, .shuffle = shuffle, .collate = Collate::stack});
  for (int epoch = 0; epoch < 2; ++epoch) {
    for (const Batch& batch : narrow) {
      for (std::size_t i = 0; i < batch.size(); ++i)
        REQUIRE(batch.tensor("x").slice(static_cast<std::int64_t>(i), 1) == values.slice(batch.indices()[i], 1));
    }
  }
}

}  // namespace
}  // namespace stoker::testing
