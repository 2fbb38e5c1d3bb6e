#include "lib/order/block_order.h"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <optional>
#include <tuple>
#include <utility>

#include "lib/order/permutation.h"
#include "lib/order/random.h"
#include "lib/tensor/bits.h"
#include "lib/tensor/message.h"

namespace stoker {
namespace {

// Divisible by the usual world sizes: 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192 and 384.
constexpr std::int64_t kLanes = 384;
constexpr std::int64_t kRunsPerWindow = 2;
constexpr double kLeastRunBytes = 192 << 10;
constexpr std::int64_t kLargestCount = 1 << 20;

std::int64_t wrapped(std::int64_t index, std::int64_t size) { return index >= size ? index - size : index; }

// A permutation that is asked for rising indices, one at a time. It works them out many at once, which is far quicker.
class Turns {
 public:
  Turns(std::int64_t size, std::uint64_t key) : size_(size), order_(std::max<std::int64_t>(size, 1), key) {}

  std::int64_t at(std::int64_t index) {
    if (index < first_ || index >= first_ + std::ssize(images_)) {
      first_ = index / kAtOnce * kAtOnce;
      images_.resize(std::min(kAtOnce, size_ - first_));
      std::ranges::iota(images_, first_);
      order_.apply(images_);
    }
    return images_[index - first_];
  }

 private:
  static constexpr std::int64_t kAtOnce = 128;

  std::int64_t size_;
  Permutation order_;
  std::int64_t first_ = 0;
  std::vector<std::int64_t> images_;
};

}  // namespace

BlockShape BlockShape::for_row_bytes(double bytes) {
  const auto rows = static_cast<std::uint64_t>(kLeastRunBytes / std::max(bytes, 1.0));
  return {kLanes, static_cast<std::int64_t>(std::bit_ceil(rows + 1)), kRunsPerWindow};
}

BlockShape BlockShape::checked() const {
  const auto in_range = [](std::int64_t count) { return count >= 1 && count <= kLargestCount; };
  if (!in_range(lanes) || !in_range(run) || !in_range(window) || !in_range(lanes * window) ||
      !std::has_single_bit(static_cast<std::uint64_t>(run))) {
    fail(ErrorCode::invalid_argument, "a block order cannot have ", lanes, " lanes, runs of ", run, " and a window of ",
         window);
  }
  return *this;
}

// One window's part of the list. The last may be short, and then its first lanes have one row more.
// Positions and places count from the window's first.
struct BlockOrder::Window {
  struct Lane {
    std::int64_t start;  // Of its stretch.
    std::int64_t length;
    std::int64_t shift;  // Lanes of one length share the permutation of their turns, and each shifts it.
  };

  Window(const BlockOrder& order, std::int64_t epoch, std::int64_t index);

  std::int64_t row_at(std::int64_t place) const {
    return wrapped(run_starts[place >> run_bits] + (place & ((std::int64_t{1} << run_bits) - 1)), rows);
  }

  std::int64_t epoch;
  std::int64_t index;
  std::int64_t rows;
  int run_bits;
  std::int64_t long_lanes;
  std::vector<Turns> turns;  // Of the short lanes, and of the long ones.
  std::vector<Lane> lanes;
  std::vector<std::int64_t> run_starts;
};

BlockOrder::Window::Window(const BlockOrder& order, std::int64_t epoch, std::int64_t index)
    : epoch(epoch),
      index(index),
      rows(order.rows_),
      run_bits(std::countr_zero(static_cast<std::uint64_t>(order.shape_.run))) {
  const std::uint64_t epoch_key = key_for(order.seed_, Purpose::block, epoch);
  const std::int64_t first = index * order.window_positions();
  const std::int64_t size = std::clamp<std::int64_t>(rows - first, 0, order.window_positions());
  const std::uint64_t key = derive(epoch_key, index + 2);
  const std::int64_t shortest = size / order.lanes();
  turns = {{shortest, key}, {shortest + 1, key}};
  long_lanes = size % order.lanes();
  lanes.resize(order.lanes());
  for (std::int64_t lane = 0, start = 0; lane < order.lanes(); ++lane) {
    const std::int64_t length = shortest + (lane < long_lanes ? 1 : 0);
    lanes[lane] = {std::exchange(start, start + length), length, below(derive(key, lane), length)};
  }

  // The rows after the last whole run end the list.
  run_starts.resize(divide_up(size, order.shape_.run));
  std::ranges::iota(run_starts, first >> run_bits);
  Permutation(std::max<std::int64_t>(rows >> run_bits, 1), derive(epoch_key, 0))
      .apply(std::span(run_starts).first(size >> run_bits));
  const std::int64_t rotation = below(derive(epoch_key, 1), rows);
  for (std::int64_t& run : run_starts) run = (run << run_bits) + rotation;
}

// Making one takes as long as using it for a thousand rows, so each thread keeps the last of each order.
BlockOrder::Window& BlockOrder::window_at(std::int64_t epoch, std::int64_t index) const {
  constexpr std::size_t kMostKept = 1024;  // A mixture has an order for each source.
  thread_local std::map<std::tuple<std::uint64_t, std::int64_t, std::int64_t, std::int64_t, std::int64_t>,
                        std::optional<Window>>
      kept;
  const auto entry = kept.try_emplace({seed_, rows_, shape_.lanes, shape_.run, shape_.window}).first;
  // Sources come round in turn, so dropping the oldest would drop the next. The seeds make a neighbour a random choice.
  if (kept.size() > kMostKept) kept.erase(std::next(entry) != kept.end() ? std::next(entry) : kept.begin());
  std::optional<Window>& window = entry->second;
  return window && window->epoch == epoch && window->index == index ? *window : window.emplace(*this, epoch, index);
}

void BlockOrder::to_rows(std::int64_t epoch, std::span<std::int64_t> positions) const {
  for (auto at = positions.begin(); at != positions.end();) {
    Window& window = window_at(epoch, *at / window_positions());
    const std::int64_t first = window.index * window_positions();
    const auto is_within = [&](std::int64_t least, std::int64_t end) {
      return at != positions.end() && *at >= least && *at < end;
    };
    while (is_within(first, first + window_positions())) {
      const std::int64_t turn = (*at - first) / lanes();
      const std::int64_t turn_start = first + turn * lanes();
      const bool is_long = *at - turn_start < window.long_lanes;
      const std::int64_t shuffled = window.turns[is_long ? 1 : 0].at(turn);
      const std::int64_t least = turn_start + (is_long ? 0 : window.long_lanes);
      for (const std::int64_t end = turn_start + (is_long ? window.long_lanes : lanes()); is_within(least, end); ++at) {
        const Window::Lane& lane = window.lanes[*at - turn_start];
        *at = window.row_at(lane.start + wrapped(shuffled + lane.shift, lane.length));
      }
    }
  }
}

// Lane by lane, one window ahead. It gets that far ahead gradually, so that no step waits for a whole window.
void BlockOrder::for_coming_runs(std::int64_t epoch, const Advance& positions, const UseRows& use) const {
  constexpr std::int64_t kCatchingUp = 32;
  const auto lanes_given = [&, lane_rows = shape_.window * shape_.run](std::int64_t position) {
    const std::int64_t before_start = positions.start / window_positions() * lanes();
    return std::min(position / lane_rows + lanes(),
                    before_start + (position - positions.start) * kCatchingUp / lane_rows);
  };
  std::vector<std::int64_t> rows;
  for (std::int64_t lane = lanes_given(positions.from); lane < lanes_given(positions.to); ++lane) {
    const std::int64_t window = lane / lanes();
    if (window * window_positions() >= rows_) return;
    rows.clear();
    add_lane_rows(epoch, window, lane % lanes(), rows);
    use(rows);
  }
}

void BlockOrder::add_lane_rows(std::int64_t epoch, std::int64_t window, std::int64_t lane,
                               std::vector<std::int64_t>& rows) const {
  const Window& part = window_at(epoch, window);
  const auto [start, length, shift] = part.lanes[lane];
  rows.resize(rows.size() + length);
  for (std::int64_t place = start; std::int64_t& row : std::span(rows).last(length)) row = part.row_at(place++);
}

}  // namespace stoker
