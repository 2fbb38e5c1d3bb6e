#include <algorithm>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <limits>
#include <numeric>
#include <set>

#include "tests/support/fixtures.h"

namespace stoker::testing {
namespace {

// Source s has the ids from 1000 * s on.
std::vector<Dataset> sources_of(Folder& folder, const Rows& sizes) {
  std::vector<Dataset> sources;
  for (const std::int64_t size : sizes) sources.push_back(folder.numbered(size, 1000 * std::ssize(sources)));
  return sources;
}

// Goes on through epochs.
void take_ids(Loader& loader, std::int64_t steps, Rows& ids) {
  while (steps > 0) {
    for (const Batch& batch : loader) {
      for (const TensorExample& id : batch.examples("id")) ids.push_back(id.data.item<std::int64_t>());
      if (--steps == 0) break;
    }
  }
}

void check_passes_are_whole(const Rows& ids, const Rows& sizes) {
  std::vector<std::set<std::int64_t>> pass(sizes.size());
  for (const std::int64_t id : ids) {
    auto& seen = pass[id / 1000];
    REQUIRE(seen.insert(id).second);
    if (std::ssize(seen) == sizes[id / 1000]) seen.clear();
  }
}

// The most that a source's count in any stretch differs from its share.
double worst_gap(std::span<const std::int64_t> ids, const std::vector<double>& weights) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  double worst = 0;
  for (std::size_t source = 0; source < weights.size(); ++source) {
    double ahead = 0;
    double lowest = 0;
    double highest = 0;
    for (const std::int64_t id : ids) {
      ahead += (id / 1000 == source ? 1 : 0) - weights[source] / total;
      lowest = std::min(lowest, ahead);
      highest = std::max(highest, ahead);
    }
    worst = std::max(worst, highest - lowest);
  }
  return worst;
}

TEST_CASE("a mixture keeps its shares over any stretch, and goes through each source in whole passes") {
  Folder folder;
  std::mt19937_64 random(1);
  Rows sizes(GENERATE(1, 2, 3, 8, 30));
  for (std::int64_t& size : sizes) size = 1 + random() % 40;
  const std::vector<Dataset> sources = sources_of(folder, sizes);
  for (int trial = 0; trial < 6; ++trial) {
    std::vector<double> weights(sizes.size());
    for (double& weight : weights) weight = std::pow(1 + random() % 100, trial % 3);
    const Shuffle shuffle = trial % 2 == 0 ? Shuffle::global : Shuffle::block;
    Loader loader(Mixture{sources, weights}, {.batch_size = 50, .shuffle = shuffle, .epoch_size = 170});
    Rows ids;
    take_ids(loader, 40, ids);
    CAPTURE(weights);
    CHECK(worst_gap(ids, weights) <= 2);
    check_passes_are_whole(ids, sizes);
  }
}

TEST_CASE("weights can change at a resume, and no source repeats or skips a row") {
  Folder folder;
  const Rows sizes{11, 30, 7};
  const std::vector<Dataset> sources = sources_of(folder, sizes);
  std::mt19937_64 random(1);
  std::optional<LoaderState> state;
  Rows ids;
  for (int resume = 0; resume < 40; ++resume) {
    const std::vector<double> weights{1.0 + random() % 2, 1.0 * (random() % 2), 3.0 * (random() % 2)};
    Loader loader(Mixture{sources, weights}, {.batch_size = 5, .shuffle = Shuffle::global});
    if (state) loader.load_state_dict(*state);
    const std::size_t first = ids.size();
    take_ids(loader, 2 + random() % 12, ids);
    state = loader.state_dict();
    CHECK(worst_gap(std::span(ids).subspan(first), weights) <= 2);
  }
  check_passes_are_whole(ids, sizes);
}

TEST_CASE("each rank gets its share of every source of a mixture") {
  Folder folder;
  const Mixture mixture{sources_of(folder, {50, 50}), GENERATE(std::vector{0.5, 0.5}, std::vector{0.9, 0.1})};
  const int world_size = GENERATE(2, 10);
  for (const int batch_size : {1, 20}) {
    for (int rank = 0; rank < world_size; ++rank) {
      Loader loader(
          mixture,
          {.batch_size = batch_size, .threads = 1, .rank = rank, .world_size = world_size, .epoch_size = 20'000});
      Rows ids;
      take_ids(loader, 1000 / batch_size, ids);
      const auto second = std::ranges::count_if(ids, [](std::int64_t id) { return id >= 1000; });
      CHECK(std::abs(second - 1000 * mixture.weights[1]) <= (batch_size == 1 ? 60 : 1));
    }
  }
}

TEST_CASE("under a token budget, weights change only between epochs") {
  Folder folder;
  const Rows sizes{90, 70};
  const std::vector<Dataset> sources = sources_of(folder, sizes);
  const LoaderOptions options{.shuffle = Shuffle::global, .epoch_size = 40, .token_budget = TokenBudget{"tokens", 60}};
  Loader before(Mixture{sources, {1, 1}}, options);
  Loader after(Mixture{sources, {3, 1}}, options);
  Rows ids;
  take_ids(before, before.steps(), ids);
  after.load_state_dict(before.state_dict());
  take_ids(after, after.steps(), ids);
  CHECK(std::set(ids.begin(), ids.end()).size() == 80);
  take_ids(before, 2, ids);
  check_error(ErrorCode::mismatch, {"between epochs"}, [&] { after.load_state_dict(before.state_dict()); });
  check_error(ErrorCode::invalid_argument, {"batch_size"},
              [&] { Loader(sources[0], {.batch_size = 8, .token_budget = options.token_budget}); });
}

// Saved states and published runs depend on these. They must never change.
TEST_CASE("a mixture and a token budget give the same rows in every release") {
  Folder folder;
  const std::vector<Dataset> sources = sources_of(folder, {3, 50, 5});
  Loader mixed(Mixture{sources, {0.5, 0.3, 0.2}}, {.batch_size = 10, .shuffle = Shuffle::global});
  Rows ids;
  take_ids(mixed, 1, ids);
  CHECK(ids == Rows{0, 1037, 1, 2000, 2, 1045, 1, 2003, 0, 1009});
  Loader budgeted(sources[1], {.shuffle = Shuffle::global, .token_budget = TokenBudget{"tokens", 40}});
  ids.clear();
  take_ids(budgeted, 3, ids);
  CHECK(ids == Rows{1037, 1001, 1019, 1029, 1000, 1026, 1038, 1020});
}

TEST_CASE("rows are drawn in proportion to their weights") {
  Folder folder;
  const std::vector<double> weights{1, 0, 2, 5, 0.25, 0, 11.75};
  Loader loader(folder.numbered(7), {.batch_size = 1000, .weights = weights, .epoch_size = 20'000});
  Rows ids;
  take_ids(loader, 40, ids);
  for (int row = 0; row < 7; ++row) {
    const double expected = 40'000 * weights[row] / 20;
    CHECK(std::abs(std::ranges::count(ids, row) - expected) <= 4 * std::sqrt(expected));
  }
  CHECK(!std::equal(ids.begin(), ids.begin() + 100, ids.begin() + 20'000));
}

TEST_CASE("weights that make no sense are refused at construction") {
  Folder folder;
  const Dataset data = folder.numbered(2);
  const double infinity = std::numeric_limits<double>::infinity();
  for (const std::vector<double>& weights :
       std::vector<std::vector<double>>{{1, -1}, {1, infinity}, {std::nan(""), 1}, {0, 0}, {1}, {}}) {
    check_error(ErrorCode::invalid_argument, {"weights"}, [&] { Loader(data, {.weights = weights}); });
    check_error(ErrorCode::invalid_argument, {"weights"}, [&] { Loader(Mixture{{data, data}, weights}); });
  }
  check_error(ErrorCode::invalid_argument, {"source 1"}, [&] { Loader(Mixture{{data, folder.numbered(0)}, {1, 1}}); });
  check_error(ErrorCode::mismatch, {"schemas"}, [&] { Loader(Mixture{{data, data.select({"id"})}, {1, 1}}); });
}

TEST_CASE("under a token budget, every epoch takes the same number of steps") {
  Folder folder;
  const Dataset data = folder.numbered(3000);
  const std::string kind = GENERATE("global", "block", "weights", "mixture");
  const std::int64_t tokens = GENERATE(40, 100, 1000);
  CAPTURE(kind, tokens);
  LoaderOptions options{.shuffle = kind == "block" ? Shuffle::block : Shuffle::global,
                        .pad = {{"tokens", 0}},
                        .token_budget = TokenBudget{"tokens", tokens}};
  if (kind == "weights") options.weights.emplace(3000, 1.0);
  const auto make = [&] {
    return kind == "mixture" ? Loader(Mixture{data.split({0.5, 0.5}, 0), {4, 1}}, options) : Loader(data, options);
  };
  Loader loader = make();
  const std::int64_t steps = loader.steps();
  for (std::int64_t epoch = 1; epoch < 30; ++epoch) {
    loader.set_epoch(epoch);
    REQUIRE(loader.steps() == steps);
  }

  Loader late = make();
  late.set_epoch(29);
  Rows sizes;
  for (const Batch& batch : late) {
    REQUIRE(batch.tensor("tokens").size() <= tokens);
    sizes.push_back(batch.size());
  }
  CHECK(std::ssize(sizes) == steps);
  CHECK(std::ranges::min(sizes) > 0);
  CHECK(std::accumulate(sizes.begin(), sizes.end(), std::int64_t{0}) == 3000);
}

TEST_CASE("long drawn epochs, whose spread is worked out from one, take the same number of steps too") {
  Folder folder;
  Loader loader(folder.numbered(3000),
                {.weights = std::vector(3000, 1.0), .epoch_size = 40'000, .token_budget = TokenBudget{"tokens", 100}});
  const std::int64_t steps = loader.steps();
  for (std::int64_t epoch = 1; epoch < 30; ++epoch) {
    loader.set_epoch(epoch);
    REQUIRE(loader.steps() == steps);
  }
}

TEST_CASE("evening out a token budget's epochs leaves the ranks a row each") {
  Folder folder;
  const Dataset all = folder.numbered(3000);
  const Rows lengths = all.lengths("tokens");
  const std::int64_t longest = std::ranges::max(lengths);
  Rows rows(901, std::ranges::max_element(lengths) - lengths.begin());  // Each fills a batch.
  rows.append_range(Rows(100, std::ranges::find(lengths, longest / 2) - lengths.begin()));
  Loader loader(all.take(rows),
                {.world_size = 8, .weights = std::vector(1001, 1.0), .token_budget = TokenBudget{"tokens", longest}});
  for (std::int64_t epoch = 0; epoch < 10; ++epoch) {
    loader.set_epoch(epoch);
    CHECK(loader.steps() <= 1001 / 8);
  }
}

TEST_CASE("batches stay under a token budget, with little padding") {
  Folder folder;
  const Dataset data = folder.numbered(3000);
  const auto options = [](std::int64_t tokens, std::int64_t multiple) {
    return LoaderOptions{.shuffle = Shuffle::global,
                         .pad = {{"tokens", 0}},
                         .pad_multiple = multiple,
                         .token_budget = TokenBudget{"tokens", tokens}};
  };
  for (const Batch& batch : epoch_of(data, options(100, 8))) REQUIRE(batch.tensor("tokens").size() <= 100);
  const Rows lengths = data.lengths("tokens");
  const double tokens = std::accumulate(lengths.begin(), lengths.end(), 0.0);
  CHECK(tokens / (256.0 * Loader(data, options(256, 1)).steps()) > 0.9);
  check_error(ErrorCode::invalid_argument, {"\"tokens\"", "row ", "token_budget"},
              [&] { Loader(data, options(10, 1)); });
}

}  // namespace
}  // namespace stoker::testing
