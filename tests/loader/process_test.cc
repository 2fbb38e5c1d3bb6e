// What a loader does to the process around it: allocations, heap, threads, descriptors, CPU and fork.

#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <catch2/generators/catch_generators.hpp>
#include <chrono>
#include <cstdlib>
#include <ctime>
#include <thread>

#include "tests/support/fixtures.h"

namespace {

std::atomic<std::int64_t> allocations = 0;

}  // namespace

void* operator new(std::size_t size) {
  ++allocations;
  return std::malloc(size);
}

void operator delete(void* memory) noexcept { std::free(memory); }

void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

namespace stoker::testing {
namespace {

using namespace std::chrono_literals;

Dataset zeros(const std::filesystem::path& path, std::int64_t rows, std::int64_t row_bytes) {
  Writer writer(path);
  writer.append_columns({{"x", Column::stacked(Tensor::zeros(DType::uint8, {rows, row_bytes}))}});
  writer.commit();
  return Dataset::open(path);
}

std::int64_t run_epoch(Loader& loader) {
  std::int64_t bytes = 0;
  for (const Batch& batch : loader) {
    for (const TensorExample& example : batch.examples("x")) bytes += example.data.values<std::uint8_t>().size();
  }
  return bytes;
}

std::int64_t heap_bytes() { return static_cast<std::int64_t>(mallinfo2().uordblks + mallinfo2().hblkhd); }

std::int64_t resident_pages() {
  const std::string counts = read_file("/proc/self/statm");
  return std::stoll(counts.substr(counts.find(' ')));
}

std::int64_t entries_in(const char* folder) { return std::distance(std::filesystem::directory_iterator(folder), {}); }

TEST_CASE("a loop allocates for each batch, and not for each row") {
  const Folder folder;
  const Dataset data = zeros(folder.path, 50'000, 100);
  if (GENERATE(false, true)) data.columns(0, data.size());  // Rows are found another way once all are checked.
  const Collate collate = GENERATE(Collate::views, Collate::stack);
  const auto allocations_for_ten_batches = [&](std::int64_t batch_size) {
    Loader loader(data.take(Slice{0, 10 * batch_size}),
                  {.batch_size = batch_size, .shuffle = Shuffle::global, .collate = collate, .threads = 1});
    run_epoch(loader);
    const std::int64_t before = allocations;
    const std::int64_t bytes = run_epoch(loader);
    const std::int64_t count = allocations - before;
    CHECK(bytes == 1000 * batch_size);
    return count;
  };
  const std::int64_t few_rows = allocations_for_ten_batches(200);
  CHECK(few_rows > 0);
  CHECK(allocations_for_ten_batches(4000) == few_rows);
}

TEST_CASE("the heap does not grow with the rows") {
  const Folder folder;
  const Shuffle shuffle = GENERATE(Shuffle::global, Shuffle::block);
  const auto peak_heap = [&](std::int64_t rows) {
    const std::filesystem::path path = folder.path / std::to_string(rows);
    zeros(path, rows, 4);
    const std::int64_t before = heap_bytes();
    std::int64_t peak = 0;
    Loader loader(Dataset::open(path),
                  {.batch_size = 4096, .shuffle = shuffle, .collate = Collate::stack, .threads = 1});
    for ([[maybe_unused]] const Batch& batch : loader) peak = std::max(peak, heap_bytes() - before);
    return peak;
  };
  const std::int64_t small = peak_heap(100'000);
  CHECK(peak_heap(10'000'000) < small + (64 << 10));
}

TEST_CASE("memory, threads and descriptors are flat over 10,000 epochs and 10,000 abandoned loaders") {
  const Folder folder;
  zeros(folder.path, 32, 4096);
  const LoaderOptions options{.batch_size = 8, .shuffle = Shuffle::global, .collate = Collate::stack, .threads = 2};
  Loader lasting(Dataset::open(folder.path), options);
  const bool abandons = GENERATE(false, true);
  const auto run = [&](int count) {
    for (int i = 0; i < count; ++i) {
      if (abandons) {
        *Loader(Dataset::open(folder.path), options).begin();
      } else {
        run_epoch(lasting);
      }
    }
    std::this_thread::sleep_for(100ms);  // For the workers to take up, and drop, what was offered to them.
  };
  run(500);
  const std::int64_t heap = heap_bytes();
  const std::int64_t descriptors = entries_in("/proc/self/fd");
  const std::int64_t pages = resident_pages();
  run(10'000);
  CHECK(heap_bytes() < heap + (256 << 10));
  CHECK(entries_in("/proc/self/fd") == descriptors);
  CHECK(entries_in("/proc/self/task") <= std::max(4U, std::thread::hardware_concurrency()));  // TBB's pool.
  CHECK(resident_pages() < pages + 2048);
}

TEST_CASE("an idle loader uses no CPU") {
  const Folder folder;
  Loader loader(zeros(folder.path, 1000, 100), {.threads = 4});
  const auto pass = loader.begin();
  *pass;
  std::this_thread::sleep_for(100ms);
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(200ms);
  CHECK(std::clock() - before < CLOCKS_PER_SEC / 100);
}

TEST_CASE("in a forked child, a loader goes on from what it had delivered") {
  const Folder folder;
  const Dataset data = zeros(folder.path, 2000, 1000);
  const LoaderOptions options{.batch_size = 20, .shuffle = Shuffle::global, .collate = Collate::stack, .threads = 4};
  const std::vector<Batch> expected = epoch_of(data, options);
  std::optional<Loader> loader(std::in_place, data, options);
  auto pass = loader->begin();
  const auto gives = [&](std::size_t step) {
    return std::ranges::equal(pass.next()->indices(), expected[step].indices());
  };
  for (std::size_t step = 0; step < 40; ++step) {
    REQUIRE(gives(step));
    const pid_t child = fork();
    if (child == 0) {
      alarm(20);
      bool right = true;
      while (++step < expected.size()) right = gives(step) && right;
      right = right && run_epoch(*loader) == 2'000'000 && epoch_of(data, options).size() == 100;
      loader.reset();
      _exit(right ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    REQUIRE(status == 0);
  }
}

}  // namespace
}  // namespace stoker::testing
