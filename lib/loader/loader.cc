#include "stoker/loader.h"

#include <utility>

#include "lib/loader/batch_maker.h"
#include "lib/loader/cursor.h"
#include "lib/loader/resolve_options.h"
#include "lib/tensor/message.h"

namespace stoker {

class Loader::Impl {
 public:
  Impl(const Dataset& dataset, std::optional<Mixture> mixture, LoaderOptions given)
      : dataset_(dataset),
        options_(resolve_options(std::move(given))),
        machine_share_(find_machine_share(options_.world_size.value_or(1))),
        helpers_(options_.threads),
        collator_(make_collator(dataset, options_)),
        ordering_(dataset, std::move(mixture), options_),
        cursor_(ordering_) {
    if (!options_.token_budget) cursor_.plan();  // Fails now if the ranks cannot share the rows.
    costs_.threads = options_.threads;
    for (const Stage& stage : options_.stages) costs_.stages.push_back({stage.name});
  }
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl() {
    stop();
    collator_->close_pools();
  }

  const LoaderOptions& options() const { return options_; }
  const LoaderCosts& costs() const { return costs_; }
  Cursor& cursor() { return cursor_; }

  void stop() {
    prefetcher_.reset();
    delivered_at_.reset();
  }

  void check(std::uint64_t pass) const {
    if (!cursor_.is_current(pass)) {
      fail(ErrorCode::invalid_argument,
           "this iterator is stale: its loader has since started another pass, or loaded a state");
    }
  }

  bool at_end(std::uint64_t pass) {
    check(pass);
    if (cursor_.has_more()) return false;
    stop();
    cursor_.finish_pass();
    return true;
  }

  Batch take(std::uint64_t pass) {
    if (at_end(pass)) fail(ErrorCode::out_of_range, "the iterator is at the end of its pass");
    const Clock::time_point asked_at = Clock::now();
    if (generation_ != process_generation()) leave_parent();
    try {
      MadeBatch made = prefetcher().take();
      cursor_.deliver();
      add_costs(made, costs_);
      costs_.consumer_seconds += std::chrono::duration<double>(asked_at - delivered_at_.value_or(asked_at)).count();
      costs_.wait_seconds += std::chrono::duration<double>(delivered_at_.emplace(Clock::now()) - asked_at).count();
      return std::move(made.batch);
    } catch (...) {
      stop();
      throw;
    }
  }

  void drop(std::uint64_t pass) {
    if (!cursor_.is_current(pass)) return;
    stop();
    cursor_.drop_pass();
  }

 private:
  Prefetcher& prefetcher() {
    if (prefetcher_) return *prefetcher_;
    const std::shared_ptr<const PassPlan>& plan = cursor_.plan();
    const std::int64_t step = cursor_.step();
    const double copied = options_.collate == Collate::stack ? dataset_.table()->mean_row_bytes() : 0;
    const auto expected =
        static_cast<std::uint64_t>(copied * static_cast<double>(plan->schedule.positions(step).count));
    return prefetcher_.emplace(batch_maker(collator_, plan, step, options_, machine_share_), step,
                               plan->schedule.steps(),
                               Prefetcher::Bounds{options_.prefetch, options_.prefetch_bytes, expected}, helpers_);
  }

  // The parent's threads are gone, and may have held the locks of its ring and its pool.
  void leave_parent() {
    stop();
    collator_ = make_collator(dataset_, options_);
    generation_ = process_generation();
  }

  Dataset dataset_;
  LoaderOptions options_;
  double machine_share_;
  Helpers helpers_;
  std::shared_ptr<const Collator> collator_;
  Ordering ordering_;
  Cursor cursor_;
  std::uint64_t generation_ = process_generation();
  std::optional<Prefetcher> prefetcher_;
  LoaderCosts costs_;
  std::optional<Clock::time_point> delivered_at_;
};

Loader::Loader(const Dataset& dataset, LoaderOptions options)
    : impl_(std::make_shared<Impl>(dataset, std::nullopt, std::move(options))) {}

Loader::Loader(const Mixture& mixture, LoaderOptions options)
    : impl_(std::make_shared<Impl>(Dataset::concat(mixture.sources), mixture, std::move(options))) {}

Loader::Iterator Loader::begin() {
  impl_->stop();
  return {impl_, impl_->cursor().begin_pass()};
}

std::int64_t Loader::steps() const { return impl_->cursor().plan()->schedule.steps(); }

std::int64_t Loader::epoch_steps() const { return impl_->cursor().epoch_steps(); }

std::int64_t Loader::epoch() const { return impl_->cursor().epoch(); }

void Loader::set_epoch(std::int64_t epoch) { impl_->cursor().set_epoch(epoch); }

LoaderState Loader::state_dict() const { return impl_->cursor().save(); }

LoaderState Loader::state_before_last_batch() const { return impl_->cursor().save_before_delivery(); }

void Loader::load_state_dict(const LoaderState& state) {
  impl_->stop();
  impl_->cursor().load(state);
}

void Loader::stop() { impl_->stop(); }

const LoaderOptions& Loader::options() const { return impl_->options(); }

LoaderCosts Loader::costs() const { return impl_->costs(); }

Loader::Iterator& Loader::Iterator::operator=(Iterator&& other) noexcept {
  std::swap(impl_, other.impl_);
  std::swap(pass_, other.pass_);
  std::swap(batch_, other.batch_);
  return *this;
}

Loader::Iterator::~Iterator() {
  if (impl_) impl_->drop(pass_);
}

const Batch& Loader::Iterator::operator*() const& {
  impl_->check(pass_);
  return batch_ ? *batch_ : batch_.emplace(impl_->take(pass_));
}

Loader::Iterator& Loader::Iterator::operator++() {
  **this;
  batch_.reset();
  return *this;
}

bool Loader::Iterator::operator==(std::default_sentinel_t /*end*/) const { return !batch_ && impl_->at_end(pass_); }

std::optional<Batch> Loader::Iterator::next() {
  if (*this == std::default_sentinel) return std::nullopt;
  **this;
  return std::exchange(batch_, std::nullopt);
}

void Loader::Iterator::put_back() {
  impl_->check(pass_);
  impl_->stop();
  impl_->cursor().take_back();
  batch_.reset();
}

}  // namespace stoker
