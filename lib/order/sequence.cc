#include "lib/order/sequence.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <tuple>
#include <utility>

#include "lib/order/permutation.h"
#include "lib/order/random.h"
#include "lib/tensor/message.h"
#include "lib/tensor/prefetch.h"
#include "lib/tensor/vectorized.h"
#include "stoker/byte_buffer.h"

namespace stoker {
namespace {

class StoredOrder final : public Sequence {
 public:
  void to_rows(std::int64_t /*epoch*/, std::span<std::int64_t> /*positions*/) const override {}
};

class GlobalShuffle final : public Sequence {
 public:
  GlobalShuffle(std::int64_t rows, std::uint64_t seed) : rows_(rows), seed_(seed) {}

  void to_rows(std::int64_t epoch, std::span<std::int64_t> positions) const override {
    to_rows_of({}, epoch, positions);
  }
  void to_rows_of(IndexedArray next, std::int64_t epoch, std::span<std::int64_t> positions) const override {
    permutation(epoch).apply(positions, next);
  }

 private:
  // A mixture asks each source for a few rows, which take less time than its keys do. So each thread keeps some.
  const Permutation& permutation(std::int64_t epoch) const {
    using Key = std::tuple<std::uint64_t, std::int64_t, std::int64_t>;
    thread_local std::array<std::optional<std::pair<Key, Permutation>>, 128> kept;
    auto& entry = kept[seed_ % kept.size()];
    const Key key{seed_, rows_, epoch};
    if (!entry || entry->first != key) entry.emplace(key, Permutation(rows_, key_for(seed_, Purpose::shuffle, epoch)));
    return entry->second;
  }

  std::int64_t rows_;
  std::uint64_t seed_;
};

// The alias method: a draw picks a slot evenly, then either the slot's own row or its alias.
class WeightedDraws final : public Sequence {
 public:
  WeightedDraws(std::span<const double> weights, std::uint64_t seed)
      : slots_(reinterpret_cast<Slot*>(memory_.extend(weights.size() * sizeof(Slot)).data()), weights.size()),
        seed_(seed) {
    std::vector<double> mass = shares_of(weights);
    std::vector<std::int64_t> light;
    std::vector<std::int64_t> heavy;
    // A slot that rounding leaves without a partner must still never give a row of weight 0.
    const std::int64_t heaviest = std::ranges::max_element(mass) - mass.begin();
    for (std::int64_t row = 0; row < std::ssize(mass); ++row) {
      slots_[row] = {0, mass[row] > 0 ? row : heaviest};
      mass[row] *= static_cast<double>(mass.size());
      (mass[row] < 1 ? light : heavy).push_back(row);
    }
    while (!light.empty() && !heavy.empty()) {
      const std::int64_t row = light.back();
      const std::int64_t alias = heavy.back();
      light.pop_back();
      slots_[row] = {static_cast<std::uint64_t>(std::ldexp(mass[row], 64)), alias};
      mass[alias] -= 1 - mass[row];
      if (mass[alias] < 1) {
        heavy.pop_back();
        light.push_back(alias);
      }
    }
  }

  void to_rows(std::int64_t epoch, std::span<std::int64_t> positions) const override {
    const std::uint64_t key = key_for(seed_, Purpose::sampling, epoch);
    const std::span slots = slots_;
    // Two loops, so that the waits for the slots overlap.
    for (std::int64_t& position : positions) {
      position = static_cast<std::int64_t>(derive(key, position));
      prefetch(&slots[below(position, std::ssize(slots))]);
    }
    for (std::int64_t& random : positions) {
      const std::int64_t slot = below(random, std::ssize(slots));
      const std::int64_t take_alias = -std::int64_t{scramble(random) >= slots[slot].keep};  // No branch to mispredict.
      random = slot ^ ((slot ^ slots[slot].alias) & take_alias);
    }
  }

 private:
  struct Slot {
    std::uint64_t keep;  // The chance of its own row, out of 2^64.
    std::int64_t alias;
  };

  ByteBuffer memory_;  // For its huge pages.
  std::span<Slot> slots_;
  std::uint64_t seed_;
};

}  // namespace

std::shared_ptr<const Sequence> stored_order() { return std::make_shared<StoredOrder>(); }

std::shared_ptr<const Sequence> global_shuffle(std::int64_t rows, std::uint64_t seed) {
  return std::make_shared<GlobalShuffle>(rows, seed);
}

std::shared_ptr<const Sequence> weighted_draws(std::span<const double> weights, std::uint64_t seed) {
  return std::make_shared<WeightedDraws>(weights, seed);
}

bool are_consecutive(std::span<const std::int64_t> numbers) {
  if (!numbers.empty() && numbers.back() - numbers.front() != std::ssize(numbers) - 1) return false;
  return vectorized_integers([numbers] {
    std::int64_t gaps = 0;
    for (std::int64_t i = 0; i < std::ssize(numbers); ++i) gaps |= (numbers[i] - i) ^ numbers[0];
    return gaps == 0;
  });
}

std::vector<double> shares_of(std::span<const double> weights) {
  double largest = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (!std::isfinite(weights[i]) || weights[i] < 0) {
      fail(ErrorCode::invalid_argument, "weights must be finite and not negative, but weight ", i, " is ", weights[i]);
    }
    largest = std::max(largest, weights[i]);
  }
  if (largest == 0) fail(ErrorCode::invalid_argument, "weights must not all be zero");
  std::vector<double> shares(weights.begin(), weights.end());
  double total = 0;
  for (double& share : shares) total += share /= largest;  // So that the sum cannot overflow.
  for (double& share : shares) share /= total;
  return shares;
}

}  // namespace stoker
