#include "lib/order/block_order.h"

#include <algorithm>
#include <array>
#include <bit>

#include "lib/order/permutation.h"
#include "lib/order/random.h"
#include "lib/tensor/message.h"
#include "lib/tensor/vectorized.h"

namespace stoker {
namespace {

// Divisible by the usual world sizes: 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192 and 384.
constexpr std::int64_t kLanes = 384;
constexpr std::int64_t kRunsPerWindow = 2;
constexpr double kLeastRunBytes = 192 << 10;
constexpr std::int64_t kLargestCount = 1 << 20;

std::int64_t wrapped(std::int64_t index, std::int64_t size) { return index >= size ? index - size : index; }

}  // namespace

BlockShape BlockShape::for_row_bytes(double bytes) {
  const auto rows = static_cast<std::uint64_t>(kLeastRunBytes / std::max(bytes, 1.0));
  return {kLanes, static_cast<std::int64_t>(std::bit_ceil(rows + 1)), kRunsPerWindow};
}

BlockShape BlockShape::checked() const {
  const auto in_range = [](std::int64_t count) { return count >= 1 && count <= kLargestCount; };
  if (!in_range(lanes) || !in_range(run) || !in_range(window) ||
      !std::has_single_bit(static_cast<std::uint64_t>(run))) {
    fail(ErrorCode::invalid_argument, "a block order cannot have ", lanes, " lanes, runs of ", run, " and a window of ",
         window);
  }
  return *this;
}

// One window's part of the list. The last may be short, and then its first lanes have one row more.
struct BlockOrder::Window {
  Window(const BlockOrder& order, std::int64_t index)
      : first(index * order.window_positions()),
        size(std::clamp<std::int64_t>(order.rows_ - first, 0, order.window_positions())),
        short_length(size / order.lanes()),
        long_lanes(size % order.lanes()) {}

  std::int64_t length(std::int64_t lane) const { return short_length + (lane < long_lanes ? 1 : 0); }
  std::int64_t start(std::int64_t lane) const { return first + lane * short_length + std::min(lane, long_lanes); }

  std::int64_t first;
  std::int64_t size;
  std::int64_t short_length;
  std::int64_t long_lanes;
};

void BlockOrder::to_rows(std::int64_t epoch, std::span<std::int64_t> positions) const {
  const std::uint64_t key = key_for(seed_, Purpose::block, epoch);
  for (auto at = positions.begin(); at != positions.end();) {
    // Lanes of one length share the permutation of their turns, and each shifts it by its own amount.
    const std::int64_t index = *at / window_positions();
    const Window window(*this, index);
    const std::uint64_t window_key = derive(key, index + 2);
    const std::int64_t turn = (*at - window.first) / lanes();
    const std::int64_t turn_start = window.first + turn * lanes();
    const std::int64_t length = window.length(*at - turn_start);
    const std::int64_t shuffled = Permutation(length, window_key)(turn);
    const bool is_long = *at - turn_start < window.long_lanes;
    const std::int64_t least = turn_start + (is_long ? 0 : window.long_lanes);
    const std::int64_t end = turn_start + (is_long ? window.long_lanes : lanes());
    const std::span alike(at, std::find_if(at, positions.end(), [=](std::int64_t p) { return p < least || p >= end; }));
    vectorized_integers([=] {
      for (std::int64_t& position : alike) {
        const std::int64_t lane = position - turn_start;
        position = window.start(lane) + wrapped(shuffled + below_by_halves(derive(window_key, lane), length), length);
      }
    });
    at += std::ssize(alike);
  }
  listed_to_rows(key, positions);
}

void BlockOrder::add_lane_rows(std::int64_t epoch, std::int64_t window, std::int64_t lane,
                               std::vector<std::int64_t>& rows) const {
  const Window part(*this, window);
  const std::int64_t end = part.start(lane) + part.length(lane);
  const auto run_end = [&](std::int64_t listed) { return std::min((listed | (shape_.run - 1)) + 1, end); };
  std::vector<std::int64_t> firsts;
  for (std::int64_t listed = part.start(lane); listed < end; listed = run_end(listed)) firsts.push_back(listed);
  listed_to_rows(key_for(seed_, Purpose::block, epoch), firsts);
  std::int64_t listed = part.start(lane);
  for (std::int64_t row : firsts) {
    for (const std::int64_t last = run_end(listed); listed < last; ++listed) rows.push_back(wrapped(row++, rows_));
  }
}

void BlockOrder::listed_to_rows(std::uint64_t key, std::span<std::int64_t> listed) const {
  const int run_bits = std::countr_zero(static_cast<std::uint64_t>(shape_.run));
  const std::int64_t whole_runs = rows_ >> run_bits;
  const Permutation run_order(std::max<std::int64_t>(whole_runs, 1), derive(key, 0));
  const std::int64_t rotation = below(derive(key, 1), rows_);
  std::array<std::int64_t, 256> room;
  while (!listed.empty()) {
    const std::span some = listed.first(std::min(listed.size(), room.size()));
    const std::span runs = std::span(room).first(some.size());
    vectorized_integers([=] {
      for (std::size_t i = 0; i < some.size(); ++i)
        runs[i] = some[i] >> run_bits < whole_runs ? some[i] >> run_bits : 0;
    });
    run_order.apply(runs);
    vectorized_integers([=, rows = rows_, in_run = shape_.run - 1] {
      for (std::size_t i = 0; i < some.size(); ++i) {
        // The rows after the last whole run end the list.
        const std::int64_t moved = runs[i] << run_bits | (some[i] & in_run);
        some[i] = wrapped(rotation + (some[i] >> run_bits < whole_runs ? moved : some[i]), rows);
      }
    });
    listed = listed.subspan(some.size());
  }
}

}  // namespace stoker
