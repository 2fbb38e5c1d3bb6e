#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "lib/order/block_order.h"
#include "lib/order/mixed_order.h"
#include "lib/order/random.h"
#include "lib/order/sequence.h"
#include "tests/support/fixtures.h"

namespace stoker::testing {
namespace {

Rows rows_at(const Sequence& sequence, std::int64_t epoch, std::int64_t count, std::int64_t first = 0) {
  Rows rows(count);
  std::ranges::iota(rows, first);
  sequence.to_rows(epoch, rows);
  return rows;
}

bool is_permutation(const Rows& rows) {
  std::vector<char> seen(rows.size());
  return std::ranges::all_of(rows, [&](auto row) { return row >= 0 && row < std::ssize(rows) && seen[row]++ == 0; });
}

// How many standard deviations the counts' chi-squared lies from what even chances give.
double unevenness(const Rows& counts, double freedom) {
  const double expected = std::accumulate(counts.begin(), counts.end(), 0.0) / static_cast<double>(counts.size());
  double sum = 0;
  for (const std::int64_t count : counts) sum += std::pow(static_cast<double>(count) - expected, 2) / expected;
  return std::abs(sum - freedom) / std::sqrt(2 * freedom);
}

// Of two lists of rows below `size`, in standard deviations.
double correlation(std::span<const std::int64_t> a, std::span<const std::int64_t> b, std::int64_t size) {
  const double mean = static_cast<double>(size - 1) / 2;
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += (a[i] - mean) * (b[i] - mean);
  return std::abs(sum) / (std::pow(size, 2) / 12) / std::sqrt(a.size());
}

TEST_CASE("the shuffles are permutations, for every size from 1 up") {
  Rows sizes(600);
  std::ranges::iota(sizes, 1);
  sizes.insert(sizes.end(), {4095, 4096, 4097, 60'000, 65'537, 100'003});
  for (const std::int64_t size : sizes) {
    CAPTURE(size);
    REQUIRE(is_permutation(rows_at(*global_shuffle(size, size), 3, size)));
    REQUIRE(is_permutation(rows_at(BlockOrder(size, size, {6, 4, 2}), 3, size)));
    REQUIRE(is_permutation(rows_at(BlockOrder(size, size, BlockShape::for_row_bytes(4096)), 3, size)));
  }
}

TEST_CASE("every order of a few rows is as likely as any other") {
  for (const std::int64_t size : {2, 3, 4, 5}) {
    std::map<Rows, std::int64_t> seen;
    for (int epoch = 0; epoch < 12'000; ++epoch) ++seen[rows_at(*global_shuffle(size, 7), epoch, size)];
    Rows counts;
    for (const auto& [order, count] : seen) counts.push_back(count);
    CHECK(std::ssize(counts) == std::lround(std::tgamma(size + 1)));
    CHECK(unevenness(counts, static_cast<double>(counts.size() - 1)) < 5);
  }
}

TEST_CASE("every row is as likely at a position as any other") {
  for (const std::int64_t size : {7, 65, 100, 4097, 10'007}) {
    for (const std::int64_t position : {std::int64_t{0}, size - 1}) {
      Rows counts(size);
      for (int seed = 0; seed < 60'000; ++seed) ++counts[rows_at(*global_shuffle(size, seed), 0, 1, position)[0]];
      CAPTURE(size, position);
      CHECK(unevenness(counts, static_cast<double>(size - 1)) < 4.5);
    }
  }
}

TEST_CASE("a row says nothing about its position, its neighbours, or the next epoch and seed") {
  for (const std::int64_t size : {5000, 60'000, 65'536, 300'007}) {
    CAPTURE(size);
    const Rows rows = rows_at(*global_shuffle(size, 1), 0, size);
    CHECK(correlation(rows, rows_at(*stored_order(), 0, size), size) < 4);
    CHECK(correlation(rows, rows_at(*global_shuffle(size, 1), 1, size), size) < 4);
    CHECK(correlation(rows, rows_at(*global_shuffle(size, 2), 0, size), size) < 4);
    // The powers of two are the widths of the network's grid.
    for (const std::int64_t lag : {1, 2, 64, 256, 512}) {
      CAPTURE(lag);
      CHECK(correlation(std::span(rows).subspan(lag), rows, size) < 4);
      Rows gaps(250);
      for (std::int64_t i = lag; i < size; ++i) ++gaps[(rows[i] - rows[i - lag] + size) % size * 250 / size];
      CHECK(unevenness(gaps, 249) < 4.5);
    }
  }
}

TEST_CASE("each stretch of an epoch draws evenly on all of the data") {
  constexpr std::int64_t kSize = 200'000;
  constexpr std::int64_t kParts = 50;
  const Rows rows = rows_at(*global_shuffle(kSize, 0), 0, kSize);
  Rows counts(kParts * kParts);
  for (std::int64_t i = 0; i < kSize; ++i) ++counts[i * kParts / kSize * kParts + rows[i] * kParts / kSize];
  CHECK(unevenness(counts, (kParts - 1) * (kParts - 1)) < 4);
}

TEST_CASE("a position's row does not depend on which others are asked for") {
  const std::int64_t size = 1'000'000'000'000;
  const BlockOrder blocks(size, 5, BlockShape::for_row_bytes(4096));
  const auto global = global_shuffle(size, 5);
  for (const Sequence* order : {global.get(), static_cast<const Sequence*>(&blocks)}) {
    const Rows rows = rows_at(*order, 2, 777, size - 777);
    for (int i = 0; i < 777; ++i) REQUIRE(rows_at(*order, 2, 1, size - 777 + i)[0] == rows[i]);
    CHECK(std::set(rows.begin(), rows.end()).size() == 777);
  }
}

TEST_CASE("under the block shuffle, a rank reads only about its share of the runs") {
  const BlockShape shape = BlockShape::for_row_bytes(4096);
  const std::int64_t size = 200'000;
  const Rows rows = rows_at(BlockOrder(size, 1, shape), 0, size);
  for (const std::int64_t world_size : {2, 8, 96}) {
    Rows own;
    for (std::int64_t position = 1; position < size; position += world_size) own.push_back(rows[position]);
    std::ranges::sort(own);
    std::int64_t seeks = 1;
    for (std::size_t i = 1; i < own.size(); ++i) seeks += own[i] != own[i - 1] + 1 ? 1 : 0;
    CHECK(std::ssize(own) / seeks >= shape.run * 3 / 4);
  }
}

TEST_CASE("a mixture of block shuffles names its runs once, and nearly all before they come") {
  constexpr std::int64_t kStep = 50;
  const BlockShape shape{.lanes = 40, .run = 16, .window = 2};
  const MixedOrder order({{30'000, std::make_shared<BlockOrder>(30'000, 1, shape)},
                          {9'001, std::make_shared<BlockOrder>(9'001, 2, shape)}},
                         std::vector{3.0, 1.0}, 36'000, {});
  for (const std::int64_t start : {0, 10'000}) {
    std::set<std::int64_t> named;
    std::int64_t surprises = 0;
    for (std::int64_t at = start; at < 36'000; at += kStep) {
      for (const std::int64_t row : rows_at(order, 0, kStep, at)) surprises += named.contains(row) ? 0 : 1;
      order.for_coming_runs(0, {start, at, at + kStep}, [&](std::span<const std::int64_t> rows) {
        for (const std::int64_t row : rows) REQUIRE(named.insert(row).second);
      });
      REQUIRE(std::ssize(named) <= at + kStep - start + order.rows_in_runs());
    }
    CHECK(surprises < 500);
  }
}

TEST_CASE("the rows listed for a lane of a window are those at its positions") {
  for (const std::int64_t size : {1, 47, 48, 1001}) {
    const BlockOrder order(size, 3, {.lanes = 3, .run = 8, .window = 2});
    const Rows all = rows_at(order, 1, size);
    std::map<std::pair<std::int64_t, std::int64_t>, Rows> expected;
    for (std::int64_t at = 0; at < size; ++at) expected[{at / order.window_positions(), at % 3}].push_back(all[at]);
    for (const auto& [place, rows] : expected) {
      Rows listed;
      order.add_lane_rows(1, place.first, place.second, listed);
      CHECK(std::ranges::is_permutation(listed, rows));
    }
  }
}

TEST_CASE("a mixture's shares are exact however many draws lie behind it") {
  constexpr std::int64_t kSize = std::int64_t{1} << 56;
  constexpr std::int64_t kRows = 1009;
  const std::vector weights{0.3, 1.0};
  const MixedOrder order({{kRows, stored_order()}, {kRows, stored_order()}}, weights, kSize, {});
  const std::vector<double> shares = shares_of(weights);
  const auto share = static_cast<std::uint64_t>(std::ldexp(shares[0] / (shares[0] + shares[1]), 64));
  const auto from_first = [&](Uint128 draws) {
    return static_cast<std::int64_t>((draws * share + (Uint128{1} << 63)) >> 64);
  };
  for (const std::int64_t epoch : {0, 1, 32}) {
    for (const std::int64_t first : {std::int64_t{0}, (std::int64_t{1} << 32) - 1500, kSize - 3000}) {
      Rows expected;
      for (std::int64_t draw = epoch * kSize + first; expected.size() < 3000; ++draw) {
        const std::int64_t before = from_first(draw);
        expected.push_back(from_first(draw + 1) > before ? before % kRows : kRows + (draw - before) % kRows);
      }
      REQUIRE(rows_at(order, epoch, 3000, first) == expected);
    }
  }
}

// Saved states and published runs depend on these. They must never change.
TEST_CASE("the orders are the same in every release") {
  CHECK(rows_at(*global_shuffle(10, 0), 0, 10) == Rows{6, 8, 7, 1, 3, 5, 4, 9, 0, 2});
  CHECK(rows_at(*global_shuffle(60'000, 1), 0, 6) == Rows{48204, 24097, 37748, 3789, 30720, 22836});
  CHECK(rows_at(*global_shuffle(60'000, 1), 1, 6) == Rows{33172, 28068, 45948, 39864, 8188, 17035});
  CHECK(rows_at(*global_shuffle(1'000'000'000'000, ~0ULL), 7, 3, 999'999'999'997) ==
        Rows{364920280631, 519670952370, 748758210005});
  CHECK(rows_at(BlockOrder(250'000, 1, BlockShape::for_row_bytes(4096)), 2, 6, 100'000) ==
        Rows{186662, 123720, 188443, 180283, 115352, 142351});
  CHECK(rows_at(*weighted_draws(std::vector<double>{1, 0, 2, 5}, 1), 0, 12) ==
        Rows{3, 3, 3, 0, 3, 3, 0, 3, 3, 0, 2, 0});
}

}  // namespace
}  // namespace stoker::testing
