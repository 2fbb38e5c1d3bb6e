#include "lib/order/mixed_order.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <queue>
#include <utility>

#include "lib/order/random.h"
#include "lib/tensor/message.h"

namespace stoker {
namespace {

// Of a node's first `draws`, those that go left.
std::int64_t left_count(std::int64_t draws, std::uint64_t share) {
  return static_cast<std::int64_t>((Uint128{static_cast<std::uint64_t>(draws)} * share + (Uint128{1} << 63)) >> 64);
}

}  // namespace

// Draws, as one node counts them, and where each one's row belongs.
struct MixedOrder::Draws {
  Draws first(std::size_t count) const { return {numbers.first(count), places.first(count)}; }
  Draws after(std::size_t count) const { return {numbers.subspan(count), places.subspan(count)}; }

  std::span<std::int64_t> numbers;
  std::span<std::size_t> places;
};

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
  constexpr std::int64_t kMostDraws = std::int64_t{1} << 61;
  if (epoch > kMostDraws / std::max<std::int64_t>(epoch_size_, 1))
    fail(ErrorCode::limit, "a mixture cannot reach epoch ", epoch);
  return epoch * epoch_size_ + position;
}

void MixedOrder::to_rows(std::int64_t epoch, std::span<std::int64_t> positions) const {
  const std::size_t count = positions.size();
  std::vector<std::int64_t> draws(2 * count);
  std::vector<std::size_t> places(2 * count);
  // Draws before the start, which only going back to an earlier epoch asks for, count from the very first.
  const std::int64_t epoch_start = draw_at(epoch, 0);
  std::size_t later = 0;
  std::size_t earlier = count;
  for (std::size_t i = 0; i < count; ++i) {
    const std::int64_t draw = epoch_start + positions[i];
    const std::size_t to = draw >= start_.draws ? later++ : --earlier;
    draws[to] = draw >= start_.draws ? draw - start_.draws : draw;
    places[to] = i;
  }
  const Draws all{std::span(draws).first(count), std::span(places).first(count)};
  const Draws spare{std::span(draws).last(count), std::span(places).last(count)};
  resolve(root_, true, all.first(later), spare.first(later), positions);
  resolve(root_, false, all.after(later), spare.after(later), positions);
}

// Sends the draws down the tree, so that each source's order is asked once for each pass.
void MixedOrder::resolve(std::size_t node, bool from_start, Draws mine, Draws spare,
                         std::span<std::int64_t> rows) const {
  const auto [draws, places] = mine;
  if (draws.empty()) return;
  if (node < sources_.size()) {
    const Source& source = sources_[node];
    for (std::int64_t& draw : draws) draw += from_start ? start_.taken[node] : 0;
    for (std::size_t first = 0, end = 0; first < draws.size(); first = end) {
      const std::int64_t pass = draws[first] / source.rows;
      const std::int64_t pass_start = pass * source.rows;
      for (; end < draws.size() && draws[end] >= pass_start && draws[end] - pass_start < source.rows; ++end)
        draws[end] -= pass_start;
      source.order->to_rows(pass, draws.subspan(first, end - first));
    }
    for (std::size_t i = 0; i < draws.size(); ++i) rows[places[i]] = first_rows_[node] + draws[i];
    return;
  }
  const Node& split = nodes_[node];
  std::size_t lefts = 0;
  std::size_t rights = draws.size();
  for (std::size_t i = 0; i < draws.size(); ++i) {
    const std::int64_t before = left_count(draws[i], split.left_share);
    const bool goes_left = left_count(draws[i] + 1, split.left_share) > before;
    const std::size_t to = goes_left ? lefts++ : --rights;
    spare.numbers[to] = goes_left ? before : draws[i] - before;
    spare.places[to] = places[i];
  }
  resolve(split.left, from_start, spare.first(lefts), mine.first(lefts), rows);
  resolve(split.right, from_start, spare.after(lefts), mine.after(lefts), rows);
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
