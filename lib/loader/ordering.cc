#include "lib/loader/ordering.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "lib/dataset/table.h"
#include "lib/order/random.h"
#include "lib/storage/hash.h"
#include "lib/tensor/bits.h"
#include "lib/tensor/message.h"
#include "lib/tensor/vectorized.h"
#include "stoker/limits.h"

namespace stoker {
namespace {

using Numbers = std::vector<std::int64_t>;

constexpr std::int64_t kStateVersion = 1;

std::string hash_of(const std::vector<double>& weights) { return hex(hash64(std::as_bytes(std::span(weights)))); }

template <typename T>
const T& entry(const LoaderState& state, std::string_view name) {
  const auto found = state.values.find(std::string(name));
  const T* value = found != state.values.end() ? std::get_if<T>(&found->second) : nullptr;
  if (value == nullptr)
    fail(ErrorCode::corrupt, "this is not a loader's state: ", in_quotes(name), " is missing, or of the wrong type");
  return *value;
}

std::int64_t count_in(std::int64_t count, std::string_view name, std::int64_t most) {
  if (count < 0 || count > most) fail(ErrorCode::corrupt, "the state's ", in_quotes(name), " is out of range: ", count);
  return count;
}

const Numbers& counts(const LoaderState& state, std::string_view name, std::size_t size) {
  const auto& numbers = entry<Numbers>(state, name);
  if (numbers.size() != size)
    fail(ErrorCode::corrupt, "the state's ", in_quotes(name), " should have ", size, " numbers");
  for (const std::int64_t number : numbers) count_in(number, name, kMostDraws);
  return numbers;
}

std::string text_of(const LoaderState& state, const std::string& name) {
  const auto found = state.values.find(name);
  const bool is_number = found != state.values.end() && std::holds_alternative<std::int64_t>(found->second);
  return is_number ? message(entry<std::int64_t>(state, name)) : printable(entry<std::string>(state, name));
}

// A mixture's fingerprint is its sources', joined by '+'. There may be thousands.
std::string data_difference(std::string_view then, std::string_view now) {
  const auto sources = [](std::string_view joined) {
    return std::vector(std::from_range, joined | std::views::split('+') |
                                            std::views::transform([](auto part) { return std::string_view(part); }));
  };
  const std::vector<std::string_view> before = sources(then);
  const std::vector<std::string_view> after = sources(now);
  if (before.size() != after.size())
    return message("the number of sources was ", before.size(), ", and is now ", after.size());
  const auto [was, is] = std::ranges::mismatch(before, after);
  const std::string owner = after.size() == 1 ? "the data" : message("source ", is - after.begin());
  return message(owner, "'s fingerprint was ", *was, ", and is now ", *is);
}

}  // namespace

Positions PassPlan::rows_of(std::int64_t step, std::vector<std::int64_t>& rows, IndexedArray next) const {
  const Positions positions = schedule.positions(step);
  if (token_plan) {
    rows.assign(token_plan->rows.begin() + positions.first,
                token_plan->rows.begin() + positions.first + positions.count);
    next.prefetch(rows);
    return positions;
  }
  rows.resize(positions.count);
  vectorized_integers([positions, out = rows.data()] {
    for (std::int64_t i = 0; i < positions.count; ++i) out[i] = positions.first + i * positions.stride;
  });
  sequence->to_rows_of(next, epoch, rows);
  return positions;
}

Ordering::Ordering(Dataset dataset, std::optional<Mixture> mixture, const LoaderOptions& options)
    : dataset_(std::move(dataset)),
      mixture_(std::move(mixture)),
      shuffle_(options.shuffle),
      seed_(options.seed),
      batch_size_(options.batch_size),
      sharing_{options.rank, options.world_size.value_or(1), options.drop_last, options.allow_empty,
               mixture_.has_value()},
      epoch_size_(options.epoch_size != 0 ? options.epoch_size : dataset_.size()),
      token_budget_(options.token_budget),
      pad_multiple_(options.pad_multiple) {
  if (epoch_size_ < 0 || epoch_size_ > kMaxRows)
    fail(ErrorCode::invalid_argument, "epoch_size cannot be ", epoch_size_);
  if (options.epoch_size != 0 && !mixture_ && !options.weights) {
    fail(ErrorCode::invalid_argument,
         "epoch_size is for weights and mixtures. For fewer rows, `take` them; for shorter "
         "or longer epochs, make a mixture of this one dataset.");
  }
  if (token_budget_) read_lengths(options);
  if (options.weights) {
    if (mixture_ || shuffle_ == Shuffle::block)
      fail(ErrorCode::invalid_argument, "weights for rows go with neither a mixture nor the block shuffle");
    if (std::ssize(*options.weights) != dataset_.size()) {
      fail(ErrorCode::invalid_argument, "there are ", options.weights->size(), " weights for ", dataset_.size(),
           " rows");
    }
    shuffle_ = Shuffle::global;
    row_weights_ = hash_of(*options.weights);
    sequence_ = weighted_draws(*options.weights, seed_);
    return;
  }
  for (const Dataset& source : sources())
    block_shapes_.push_back(BlockShape::for_row_bytes(source.table()->mean_row_bytes()));
  sequence_ = make_sequence({});
}

void Ordering::read_lengths(const LoaderOptions& options) {
  const auto& [field, tokens] = options.token_budget.value();
  if (options.batch_size != 1) fail(ErrorCode::invalid_argument, "set either batch_size or token_budget, but not both");
  if (options.pad_to.contains(field))
    fail(ErrorCode::invalid_argument, "a token_budget does not go with pad_to on its field");
  padded_lengths_ = dataset_.lengths(field);
  for (std::size_t row = 0; row < padded_lengths_.size(); ++row) {
    std::int64_t& length = padded_lengths_[row];
    if (length <= tokens) length = round_up(std::max<std::int64_t>(length, 1), pad_multiple_);
    if (length > tokens) {
      fail(ErrorCode::invalid_argument, "field ", in_quotes(field), ", row ", row, ": its ", length,
           " tokens are more than the token_budget of ", tokens, ". Raise that, or leave the row out with `take`.");
    }
  }
}

std::vector<Dataset> Ordering::sources() const { return mixture_ ? mixture_->sources : std::vector{dataset_}; }

std::shared_ptr<const Sequence> Ordering::make_sequence(MixedOrder::Start start) const {
  std::vector<MixedOrder::Source> orders;
  for (const Dataset& source : sources()) {
    const std::size_t index = orders.size();
    const std::uint64_t seed = mixture_ ? key_for(seed_, Purpose::source, static_cast<std::int64_t>(index)) : seed_;
    orders.push_back({source.size(), stored_order()});
    if (shuffle_ == Shuffle::global) orders.back().order = global_shuffle(source.size(), seed);
    if (shuffle_ == Shuffle::block)
      orders.back().order = std::make_shared<BlockOrder>(source.size(), seed, block_shapes_[index]);
  }
  return mixture_ ? std::make_shared<MixedOrder>(orders, mixture_->weights, epoch_size_, std::move(start))
                  : orders[0].order;
}

std::shared_ptr<const TokenPlan> Ordering::token_plan(std::int64_t epoch) const {
  const bool shuffled = shuffle_ != Shuffle::none;
  const auto cut = [&](const Sequence& sequence, std::int64_t number) {
    return std::make_shared<TokenPlan>(sequence, number, epoch_size_, padded_lengths_, token_budget_.value().tokens,
                                       shuffled, seed_);
  };
  const auto plan = cut(*sequence_, epoch);
  if (!shuffled && !mixture_) return plan;
  if (!batch_spread_) {
    // A mixture's is that of a fresh run, so that a resumed one has the same batches.
    const auto fresh = mixture_ ? make_sequence({}) : sequence_;
    const auto plan_of = [&](std::int64_t other) { return other == epoch && !mixture_ ? plan : cut(*fresh, other); };
    batch_spread_ = TokenPlan::spread_of(plan_of, !mixture_ && row_weights_.empty());
  }
  plan->even_out(*batch_spread_, sharing_.world_size);
  return plan;
}

std::shared_ptr<const PassPlan> Ordering::plan(Place from) const {
  if (!token_budget_) {
    return std::make_shared<PassPlan>(from.epoch, sharing_, Schedule(from.position, epoch_size_, batch_size_, sharing_),
                                      sequence_, nullptr);
  }
  const auto batches = token_plan(from.epoch);
  return std::make_shared<PassPlan>(from.epoch, sharing_, Schedule(from.position, batches->batch_ends, sharing_),
                                    sequence_, batches);
}

// What must be the same for a state to load.
std::map<std::string, LoaderState::Value> Ordering::identity() const {
  if (fingerprint_.empty()) {
    for (const Dataset& source : sources())
      fingerprint_ += message(fingerprint_.empty() ? "" : "+", source.fingerprint());
  }
  constexpr std::array kShuffles{"none", "global", "block"};
  const bool is_random = shuffle_ != Shuffle::none;
  return {
      {"rows", dataset_.size()},
      {"fingerprint", fingerprint_},
      {"sampling", mixture_               ? "mixture"
                   : row_weights_.empty() ? "plain"
                                          : message("weights ", row_weights_)},
      {"shuffle", kShuffles.at(static_cast<std::size_t>(shuffle_))},
      {"seed", is_random ? message(seed_) : "unused"},
      {"epoch_size", epoch_size_},
      {"token_budget",
       token_budget_ ? message(token_budget_->tokens, " of ", token_budget_->field, " by ", pad_multiple_) : "none"}};
}

LoaderState Ordering::save(Place place) const {
  LoaderState state{identity()};
  state.values.insert({{"version", kStateVersion}, {"epoch", place.epoch}, {"position", place.position}});
  if (shuffle_ == Shuffle::block) {
    Numbers shapes;
    for (const BlockShape& shape : block_shapes_) shapes.insert(shapes.end(), {shape.lanes, shape.run, shape.window});
    state.values["block_lanes_run_window"] = shapes;
  }
  if (mixture_) {
    const MixedOrder::Start& start = static_cast<const MixedOrder&>(*sequence_).start();
    const MixedOrder::Start now = static_cast<const MixedOrder&>(*sequence_).at(place.epoch, place.position);
    state.values.insert({{"mixture_weights", hash_of(mixture_->weights)},
                         {"mixture_taken", now.taken},
                         {"mixture_start", start.taken}});
  }
  return state;
}

Place Ordering::load(const LoaderState& state) {
  if (const auto version = entry<std::int64_t>(state, "version"); version != kStateVersion) {
    fail(ErrorCode::unsupported, "the state has version ", version, ", but this release reads ", kStateVersion,
         ". Upgrade Stoker.");
  }
  std::string differences;
  const LoaderState mine{identity()};
  for (const auto& [name, value] : mine.values) {
    const std::string then = text_of(state, name);
    const std::string now = text_of(mine, name);
    if (then == now) continue;
    differences += differences.empty() ? "" : "; ";
    differences +=
        name == "fingerprint" ? data_difference(then, now) : message(name, " was ", then, ", and is now ", now);
  }
  if (!differences.empty()) fail(ErrorCode::mismatch, "the state is of other data, or another order: ", differences);

  const Place place{count_in(entry<std::int64_t>(state, "epoch"), "epoch", kMaxRows),
                    count_in(entry<std::int64_t>(state, "position"), "position", epoch_size_)};
  if (!row_weights_.empty()) return place;
  if (shuffle_ == Shuffle::block) {
    const Numbers& shapes = counts(state, "block_lanes_run_window", 3 * block_shapes_.size());
    std::vector<BlockShape> loaded;
    for (std::size_t i = 0; i < shapes.size(); i += 3)
      loaded.push_back(BlockShape{shapes[i], shapes[i + 1], shapes[i + 2]}.checked());
    if (std::exchange(block_shapes_, loaded) != loaded) batch_spread_.reset();
  }
  MixedOrder::Start start;
  if (mixture_) {
    // The same weights go on as they would have. Others take over from here.
    const bool same = entry<std::string>(state, "mixture_weights") == hash_of(mixture_->weights);
    // A budget sorts the rows of a pool, so inside an epoch those delivered are not the first of each source.
    if (!same && token_budget_ && place.position != 0 && place.position != epoch_size_) {
      fail(ErrorCode::mismatch,
           "under a token_budget, a mixture's weights can change only between epochs. Resume with "
           "the old weights, and change them from a state saved at the epoch's end.");
    }
    start.taken = counts(state, same ? "mixture_start" : "mixture_taken", mixture_->sources.size());
    for (const std::int64_t taken : start.taken)
      start.draws = count_in(start.draws + taken, "mixture_taken", kMostDraws);
  }
  sequence_ = make_sequence(std::move(start));
  return place;
}

}  // namespace stoker
