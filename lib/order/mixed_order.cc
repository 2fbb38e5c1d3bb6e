#include "lib/order/mixed_order.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <queue>
#include <utility>

#include "lib/order/random.h"
#include "lib/tensor/message.h"

namespace stoker {
namespace {

constexpr std::int64_t kChunk = 1024;

// draws * share / 2^64, plus a half. Its whole part counts those of a node's first `draws` that go left.
Uint128 scaled(std::uint64_t draws, std::uint64_t share) { return Uint128{draws} * share + (std::uint64_t{1} << 63); }

std::int64_t left_count(std::uint64_t draws, std::uint64_t share) {
  return static_cast<std::int64_t>(scaled(draws, share) >> 64);
}

// `sides` has the rows of a node's left side, then those of its right. They take turns in `rows`.
void interleave(std::int64_t first, std::uint64_t share, std::int64_t lefts, const std::int64_t* sides,
                std::span<std::int64_t> rows) {
  auto fraction = static_cast<std::uint64_t>(scaled(first, share));
  std::int64_t left = 0;
#pragma GCC unroll 4
  for (std::int64_t i = 0; i < std::ssize(rows); ++i) {
    const bool goes_left = __builtin_add_overflow(fraction, share, &fraction);
    const std::int64_t right = lefts + i - left;
    rows[i] = sides[right ^ ((right ^ left) & -std::int64_t{goes_left})];  // No branch to mispredict.
    left += std::int64_t{goes_left};
  }
}

}  // namespace

MixedOrder::MixedOrder(std::vector<Source> sources, std::span<const double> weights, std::int64_t epoch_size,
                       Start start)
    : sources_(std::move(sources)), nodes_(sources_.size()), epoch_size_(epoch_size), start_(std::move(start)) {
  if (weights.size() != sources_.size()) {
    fail(ErrorCode::invalid_argument, "a mixture of ", sources_.size(), " sources cannot have ", weights.size(),
         " weights");
  }
  start_.taken.resize(sources_.size());
  using Weighed = std::pair<double, std::size_t>;
  std::priority_queue<Weighed, std::vector<Weighed>, std::greater<>> lightest;
  const std::vector<double> shares = shares_of(weights);
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    first_rows_.push_back(i == 0 ? 0 : first_rows_.back() + sources_[i - 1].rows);
    if (shares[i] == 0) continue;
    if (sources_[i].rows == 0)
      fail(ErrorCode::invalid_argument, "source ", i, " of the mixture has a weight, but no rows");
    lightest.emplace(shares[i], i);
  }
  while (lightest.size() > 1) {
    const Weighed left = lightest.top();
    lightest.pop();
    const Weighed right = lightest.top();
    lightest.pop();
    const double both = left.first + right.first;
    lightest.emplace(both, nodes_.size());
    nodes_.push_back({left.second, right.second, static_cast<std::uint64_t>(std::ldexp(left.first / both, 64))});
  }
  root_ = lightest.top().second;
}

std::int64_t MixedOrder::draw_at(std::int64_t epoch, std::int64_t position) const {
  if (epoch > kMostDraws / std::max<std::int64_t>(epoch_size_, 1))
    fail(ErrorCode::limit, "a mixture cannot reach epoch ", epoch);
  return epoch * epoch_size_ + position;
}

void MixedOrder::to_rows(std::int64_t epoch, std::span<std::int64_t> positions) const {
  const std::int64_t epoch_start = draw_at(epoch, 0);
  const std::int64_t most = are_consecutive(positions) ? kChunk : 1;
  std::array<std::int64_t, kChunk> spare;
  for (std::int64_t count = 0; !positions.empty(); positions = positions.subspan(count)) {
    const std::int64_t draw = epoch_start + positions[0];
    // Draws before the start, which only going back to an earlier epoch asks for, count from the very first.
    const bool from_start = draw >= start_.draws;
    count = std::min({std::ssize(positions), most, from_start ? most : start_.draws - draw});
    resolve(root_, from_start, from_start ? draw - start_.draws : draw, positions.first(count),
            std::span(spare).first(count));
  }
}

// Fills `rows` for a node's draws from `first` on. Each side's share of them is consecutive too.
void MixedOrder::resolve(std::size_t node, bool from_start, std::int64_t first, std::span<std::int64_t> rows,
                         std::span<std::int64_t> spare) const {
  if (rows.empty()) return;
  if (node < sources_.size()) return rows_of_source(node, first + (from_start ? start_.taken[node] : 0), rows);
  const auto [left, right, share] = nodes_[node];
  const std::int64_t lefts_before = left_count(first, share);
  const std::int64_t lefts = left_count(first + std::ssize(rows), share) - lefts_before;
  resolve(left, from_start, lefts_before, spare.first(lefts), rows.first(lefts));
  resolve(right, from_start, first - lefts_before, spare.subspan(lefts), rows.subspan(lefts));
  interleave(first, share, lefts, spare.data(), rows);
}

void MixedOrder::rows_of_source(std::size_t index, std::int64_t draw, std::span<std::int64_t> rows) const {
  const Source& source = sources_[index];
  while (!rows.empty()) {
    const std::span in_pass = rows.first(std::min(std::ssize(rows), source.rows - draw % source.rows));
    for (std::int64_t position = draw % source.rows; std::int64_t& row : in_pass) row = position++;
    source.order->to_rows(draw / source.rows, in_pass);
    for (const std::int64_t first_row = first_rows_[index]; std::int64_t& row : in_pass) row += first_row;
    draw += std::ssize(in_pass);
    rows = rows.subspan(in_pass.size());
  }
}

void MixedOrder::for_coming_runs(std::int64_t epoch, const Advance& positions, const UseRows& use) const {
  const Start start = at(epoch, positions.start);
  const Start from = at(epoch, positions.from);
  const Start to = at(epoch, positions.to);
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    if (to.taken[i] <= from.taken[i]) continue;
    const auto use_as_ours = [&](std::span<const std::int64_t> theirs) {
      std::vector<std::int64_t> rows(std::from_range, theirs);
      for (std::int64_t& row : rows) row += first_rows_[i];
      use(rows);
    };
    // Of the pass that the source has come to.
    const std::int64_t pass = (to.taken[i] - 1) / sources_[i].rows;
    const auto position = [&](const Start& place) {
      return std::max<std::int64_t>(place.taken[i] - pass * sources_[i].rows, 0);
    };
    sources_[i].order->for_coming_runs(pass, {position(start), position(from), position(to)}, use_as_ours);
  }
}

std::int64_t MixedOrder::rows_in_runs() const {
  std::int64_t rows = 0;
  for (const Source& source : sources_) rows += source.order->rows_in_runs();
  return rows;
}

MixedOrder::Start MixedOrder::at(std::int64_t epoch, std::int64_t position) const {
  const std::int64_t draws = draw_at(epoch, position);
  Start place = draws >= start_.draws ? start_ : Start{0, std::vector<std::int64_t>(sources_.size())};
  std::vector<std::int64_t> counts(nodes_.size());
  counts[root_] = draws - std::exchange(place.draws, draws);
  for (std::size_t node = nodes_.size(); node-- > sources_.size();) {
    counts[nodes_[node].left] = left_count(counts[node], nodes_[node].left_share);
    counts[nodes_[node].right] = counts[node] - counts[nodes_[node].left];
  }
  for (std::size_t i = 0; i < sources_.size(); ++i) place.taken[i] += counts[i];
  return place;
}

}  // namespace stoker
