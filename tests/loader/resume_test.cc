#include <algorithm>
#include <catch2/generators/catch_generators.hpp>
#include <cstdlib>
#include <locale>
#include <map>
#include <numeric>
#include <set>

#include "tests/support/fixtures.h"

namespace stoker::testing {
namespace {

using MakeLoader = std::function<Loader(const LoaderOptions&)>;

// From a row's seed to when a job of one rank first delivered it, which tells the row's place in the sequence.
using Places = std::map<std::uint64_t, std::size_t>;

// All the ranks of one job, in step.
class Job {
 public:
  Job(const MakeLoader& make, LoaderOptions options, const std::optional<LoaderState>& state, Places& places)
      : places_(places) {
    if (options.token_budget) options.batch_size = 1;
    for (options.rank = 0; options.rank < options.world_size; ++options.rank) {
      ranks_.push_back(make(options));
      if (state) ranks_.back().load_state_dict(LoaderState::parse(state->serialize()));
    }
  }

  std::int64_t epoch() const { return ranks_[0].epoch(); }

  std::int64_t begin() {
    const std::int64_t steps = ranks_[0].steps();
    passes_.clear();
    for (Loader& rank : ranks_) {
      REQUIRE(rank.steps() == steps);
      passes_.push_back(rank.begin());
    }
    return steps;
  }

  // The global batch, in the order of the sequence.
  Rows step() {
    std::map<std::size_t, std::int64_t> by_place;
    for (Loader::Iterator& pass : passes_) {
      const Batch batch = pass.next().value();
      REQUIRE((!batch.empty() || ranks_[0].options().allow_empty));
      for (std::size_t i = 0; i < batch.size(); ++i) {
        if (ranks_.size() == 1) places_.emplace(batch.seed(i), places_.size());
        REQUIRE(by_place.emplace(places_.at(batch.seed(i)), batch.indices()[i]).second);
      }
    }
    Rows rows;
    for (const auto& [place, row] : by_place) rows.push_back(row);
    return rows;
  }

  void end() {
    for (Loader::Iterator& pass : passes_) REQUIRE(!pass.next());
  }

  LoaderState state() const {
    LoaderState first = ranks_[0].state_dict();
    for (const Loader& rank : ranks_) REQUIRE(rank.state_dict() == first);
    return first;
  }

  std::vector<Rows> whole_epoch() {
    std::vector<Rows> steps(begin());
    for (Rows& rows : steps) rows = step();
    end();
    return steps;
  }

 private:
  Places& places_;
  std::vector<Loader> ranks_;
  std::vector<Loader::Iterator> passes_;
};

Rows joined(const std::vector<Rows>& steps) {
  Rows rows;
  for (const Rows& step : steps) rows.append_range(step);
  return rows;
}

struct Scenario {
  Scenario(const std::string& kind, const Dataset& all, std::mt19937_64& random) {
    Dataset data = all.take(Slice{0, static_cast<std::int64_t>(1 + random() % all.size())});
    options = {.shuffle = Shuffle::global, .seed = random(), .threads = 1, .world_size = 1};
    if (kind == "stored") options.shuffle = Shuffle::none;
    if (kind == "block" || kind == "mixed blocks") options.shuffle = Shuffle::block;
    if (kind == "windows") data = data.windows("tokens", 1, 9);
    if (kind == "packed") data = data.packed("tokens", 16);
    if (kind == "budget") options.token_budget = {"tokens", 60};
    if (kind == "weighted") {
      for (options.weights.emplace(); std::ssize(*options.weights) < data.size();)
        options.weights->push_back(1 + random() % 5);
    }
    each_row_once = kind != "weighted" && !kind.starts_with("mixed");
    if (!each_row_once) options.epoch_size = static_cast<std::int64_t>(random() % 100);
    rows = data.size();
    make = [data](const LoaderOptions& given) { return Loader(data, given); };
    if (kind.starts_with("mixed")) {
      const Mixture mixture{{data, all.take(Slice{0, 7}), all.take(Slice{20, 30})}, {0.5, 0.2, 0.3}};
      make = [mixture](const LoaderOptions& given) { return Loader(mixture, given); };
    }
  }

  MakeLoader make;
  LoaderOptions options;
  std::int64_t rows;
  bool each_row_once;
};

std::string any_kind() {
  return GENERATE("stored", "global", "block", "windows", "packed", "budget", "weighted", "mixed", "mixed blocks");
}

TEST_CASE("any chain of stops and resumes, at any world and batch size, gives the one sequence") {
  constexpr int kEpochs = 3;
  const std::string kind = any_kind();
  Folder folder;
  const Dataset all = folder.numbered(120, 0, {.shard_size = 2000});
  for (int seed = 0; seed < 25; ++seed) {
    CAPTURE(kind, seed);
    std::mt19937_64 random(seed);
    const Scenario scenario(kind, all, random);
    Places places;
    Job unbroken(scenario.make, scenario.options, {}, places);
    std::vector<Rows> expected(kEpochs);
    for (Rows& rows : expected) rows = joined(unbroken.whole_epoch());

    std::vector<Rows> seen(kEpochs);
    std::optional<LoaderState> state;
    for (bool done = false; !done;) {
      LoaderOptions options = scenario.options;
      options.world_size = 1 + random() % 5;
      options.batch_size = 1 + random() % 9;
      options.threads = 1 + random() % 2;
      options.allow_empty = true;
      Job job(scenario.make, options, state, places);
      // It stops at once, in an epoch, or at an epoch's end, before or after it has seen that end.
      bool stopped = random() % 5 == 0;
      while (!stopped && job.epoch() < kEpochs) {
        Rows& rows = seen[job.epoch()];
        const std::int64_t steps = job.begin();
        const std::int64_t taken = random() % 2 == 0 ? steps : static_cast<std::int64_t>(random() % (steps + 1));
        for (std::int64_t step = 0; step < taken; ++step) std::ranges::copy(job.step(), std::back_inserter(rows));
        stopped = taken < steps || random() % 2 == 0;
        if (!stopped || (taken == steps && random() % 2 == 0)) job.end();
      }
      done = job.epoch() >= kEpochs;
      state = job.state();
    }
    REQUIRE(seen == expected);
    if (!scenario.each_row_once) continue;
    Rows each(scenario.rows);
    std::ranges::iota(each, 0);
    for (Rows& rows : seen) {
      std::ranges::sort(rows);
      REQUIRE(rows == each);
    }
  }
}

TEST_CASE("at an equal global batch size, all but the last two steps are the same at any world size") {
  const std::string kind = any_kind();
  Folder folder;
  const Dataset all = folder.numbered(200);
  for (int seed = 0; seed < 10; ++seed) {
    CAPTURE(kind, seed);
    std::mt19937_64 random(seed);
    const Scenario scenario(kind, all, random);
    LoaderOptions options = scenario.options;
    options.batch_size = 12;
    Places places;
    const std::vector<Rows> expected = Job(scenario.make, options, {}, places).whole_epoch();
    options.allow_empty = joined(expected).size() < 60;  // Only a small epoch may fail to go round.
    for (const int world_size : {2, 3, 4, 6}) {
      options.world_size = world_size;
      options.batch_size = 12 / world_size;
      const std::vector<Rows> steps = Job(scenario.make, options, {}, places).whole_epoch();
      REQUIRE(joined(steps) == joined(expected));
      if (options.token_budget) continue;
      REQUIRE(steps.size() == expected.size());
      for (std::size_t step = 0; step + 2 < steps.size(); ++step) REQUIRE(steps[step] == expected[step]);
    }
  }
}

TEST_CASE("rows that cannot go round the ranks are an error at the start") {
  Folder folder;
  const Dataset data = folder.numbered(3);
  check_error(ErrorCode::invalid_argument, {"drop_last", "allow_empty"},
              [&] { Loader(data, {.batch_size = 2, .world_size = 4}); });
  CHECK(epoch_of(data, {.batch_size = 2, .drop_last = true, .world_size = 4}).empty());
  const auto batches = epoch_of(data, {.collate = Collate::stack, .rank = 3, .world_size = 4, .allow_empty = true});
  CHECK(batches.at(0).tensor("id").shape() == Shape{0});
  LoaderState late = Loader(data).state_dict();
  late.values["position"] = 2;
  Loader three(data, {.world_size = 3});
  const LoaderState before = three.state_dict();
  check_error(ErrorCode::invalid_argument, {"allow_empty"}, [&] { three.load_state_dict(late); });
  CHECK(three.state_dict().values == before.values);
  check_error(ErrorCode::invalid_argument, {"rank 2"}, [&] { Loader(data, {.rank = 2, .world_size = 2}); });
  check_error(ErrorCode::invalid_argument, {"rank -1"}, [&] { Loader(data, {.rank = -1, .world_size = 2}); });
}

TEST_CASE("under a launcher, the ranks are taken from it or given, and never guessed") {
  Folder folder;
  const Dataset data = folder.numbered(12);
  check_error(ErrorCode::invalid_argument, {"WORLD_SIZE"}, [&] { Loader(data, {.distributed = true}); });
  const auto [rank, size] =
      GENERATE(table<const char*, const char*>({{"RANK", "WORLD_SIZE"},
                                                {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
                                                {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"}}));
  setenv(rank, "2", 1);
  setenv(size, "3", 1);
  check_error(ErrorCode::invalid_argument, {size, "distributed"}, [&] { Loader(data, {}); });
  CHECK(epoch_of(data, {.batch_size = 4, .distributed = true})[0].tensor("id") == Tensor::of(Rows{2, 5, 8, 11}));
  CHECK(Loader(data, {.world_size = 1}).steps() == 12);
  unsetenv(rank);
  unsetenv(size);
}

LoaderState state_after(Loader loader, int steps) {
  auto pass = loader.begin();
  while (steps-- > 0) pass.next();
  return loader.state_dict();
}

TEST_CASE("set_epoch keeps a loaded place inside its epoch") {
  Folder folder;
  const Dataset data = folder.numbered(40);
  const LoaderOptions options{.batch_size = 4, .shuffle = Shuffle::global};
  Loader loader(data, options);
  loader.load_state_dict(state_after(Loader(data, options), 3));
  *loader.begin();
  loader.set_epoch(0);
  CHECK(loader.steps() == 7);
  loader.set_epoch(1);
  CHECK(loader.steps() == 10);

  loader.load_state_dict(state_after(Loader(data, options), 10));
  CHECK(loader.epoch() == 1);
  loader.set_epoch(0);
  CHECK(loader.steps() == 0);
}

TEST_CASE("a state loads against the same data however it is stored, and says what differs otherwise") {
  Folder folder;
  const LoaderOptions options{.batch_size = 4, .shuffle = Shuffle::block, .seed = 1};
  const Dataset data = folder.numbered(40);
  const LoaderState state = state_after(Loader(data, options), 3);
  const auto resumed = [&](const Dataset& dataset, const LoaderOptions& given) {
    Loader loader(dataset, given);
    loader.load_state_dict(state);
    return loader.begin()->tensor("id").clone();
  };
  const Tensor expected = epoch_of(data, options)[3].tensor("id");

  std::filesystem::rename(folder.last, folder.path / "moved");
  CHECK(resumed(Dataset::open(folder.path / "moved"), options) == expected);
  Writer writer(folder.path / "moved", {.mode = Mode::append});
  writer.append(data[0]);
  writer.commit();
  const Dataset grown = Dataset::open(folder.path / "moved");
  CHECK(resumed(grown.take(Slice{0, 40}), options) == expected);
  CHECK(resumed(folder.numbered(40, 0, {.shard_size = 300, .compress = Codec::zstd}), options) == expected);

  check_error(ErrorCode::mismatch, {"rows was 40, and is now 41"}, [&] { resumed(grown, options); });
  check_error(ErrorCode::mismatch, {"fingerprint"}, [&] { resumed(folder.numbered(40, 1), options); });
  check_error(ErrorCode::mismatch, {"seed was 1"}, [&] { resumed(data, {.shuffle = Shuffle::block, .seed = 2}); });
  check_error(ErrorCode::mismatch, {"shuffle was block"}, [&] { resumed(data, {}); });
}

TEST_CASE("a state does not depend on the program's locale") {
  struct Grouping : std::numpunct<char> {
    std::string do_grouping() const override { return "\1"; }
  };
  Folder folder;
  const Dataset data = folder.numbered(40);
  const auto state = [&] {
    return Loader(data.take(Slice{10, 20}), {.shuffle = Shuffle::global, .seed = 12345}).state_dict();
  };
  const std::locale before = std::locale::global(std::locale(std::locale(), new Grouping));
  const LoaderState grouped = state();
  std::locale::global(before);
  CHECK(grouped == state());
}

TEST_CASE("a damaged state is refused, and the loader keeps its place") {
  Folder folder;
  Loader loader(Mixture{{folder.numbered(10), folder.numbered(10)}, {1, 2}}, {.shuffle = Shuffle::block});
  const LoaderState good = loader.state_dict();
  for (const auto& [name, value] : good.values) {
    if (name == "mixture_taken" || name == "mixture_weights") continue;  // They matter only under other weights.
    for (const LoaderState::Value& bad :
         {LoaderState::Value(-1), LoaderState::Value("x"), LoaderState::Value(Rows{-1, -1})}) {
      LoaderState state = good;
      state.values[name] = bad;
      CAPTURE(name);
      CHECK_THROWS_AS(loader.load_state_dict(state), Error);
    }
  }
  CHECK_THROWS_AS(loader.load_state_dict({}), Error);
  CHECK_THROWS_AS(LoaderState::parse("\xff\xff"), Error);
  CHECK(loader.state_dict() == good);
}

TEST_CASE("4,096 ranks resume near the end of 10^12 rows, and share out each step") {
  constexpr std::int64_t kRows = 1'000'000'000'000;
  Folder folder;
  Dataset data = folder.numbered(1000).select({"id"});
  while (data.size() < kRows) data = Dataset::concat(std::vector(1000, data));
  LoaderOptions options{.batch_size = 2, .shuffle = GENERATE(Shuffle::global, Shuffle::block), .threads = 1};
  LoaderState state = Loader(data, options).state_dict();
  state.values["position"] = kRows - 8192;
  std::set<std::int64_t> rows;
  options.world_size = 4096;
  for (options.rank = 0; options.rank < 4096; ++options.rank) {
    Loader loader(data, options);
    loader.load_state_dict(state);
    for (const Batch& batch : loader) {
      rows.insert(batch.indices().begin(), batch.indices().end());
      REQUIRE(batch[0]["id"].item<std::int64_t>() == batch.indices()[0] % 1000);
    }
    REQUIRE(loader.costs().rows == 2);
  }
  CHECK(rows.size() == 8192);
}

}  // namespace
}  // namespace stoker::testing
