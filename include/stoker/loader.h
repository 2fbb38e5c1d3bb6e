#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <vector>

#include "stoker/batch.h"
#include "stoker/dataset.h"
#include "stoker/loader_costs.h"
#include "stoker/loader_options.h"
#include "stoker/loader_state.h"
#include "stoker/profile.h"

namespace stoker {

// Datasets interleaved in proportion to their weights, which hold over any stretch to within a row or
// two. Each is read without replacement, in the loader's `shuffle`, and starts a new pass when it runs
// out. Its place carries across epochs, and across a resume with other weights.
struct Mixture {
  std::vector<Dataset> sources;
  std::vector<double> weights;
};

// Hands out a dataset's rows in batches, which threads prepare ahead of the consumer.
// A batch is a pure function of (dataset, options, epoch, step).
//
// Each pass is the next epoch. One peek is free: the first pass after construction or a load does not
// count if it is dropped after one batch. A loader serves one consumer: do not call it or its iterators
// from several threads at once. It can be used after a fork, and goes on from what it had delivered.
class Loader {
  class Impl;

 public:
  // One pass. A batch counts as delivered when the iterator is dereferenced, or moved past it. That is
  // also where its error is thrown, after all earlier batches; the iterator then stays at that step.
  // It keeps the loader's inside alive. Using it after a newer one was made is an error.
  class Iterator {
   public:
    using value_type = Batch;
    using difference_type = std::ptrdiff_t;
    using iterator_concept = std::input_iterator_tag;

    Iterator(Iterator&&) noexcept = default;
    Iterator& operator=(Iterator&& other) noexcept;
    ~Iterator();

    const Batch& operator*() const&;
    Batch operator*() const&& { return **this; }  // A reference from *loader.begin() would dangle.
    const Batch* operator->() const { return &**this; }
    Iterator& operator++();
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t) const;

    // The next batch, or nothing at the end: the three operators above in one call.
    std::optional<Batch> next();
    // Steps back over the batch that was delivered last, unless the pass has reported its end.
    // It no longer counts, and comes again.
    void put_back();

   private:
    friend class Loader;
    Iterator(std::shared_ptr<Impl> impl, std::uint64_t pass) : impl_(std::move(impl)), pass_(pass) {}

    std::shared_ptr<Impl> impl_;
    std::uint64_t pass_;
    mutable std::optional<Batch> batch_;
  };

  explicit Loader(const Dataset& dataset, LoaderOptions options = {});
  explicit Loader(const Mixture& mixture, LoaderOptions options = {});
  Loader(Loader&&) noexcept = default;
  Loader& operator=(Loader&&) noexcept = default;
  ~Loader() = default;

  Iterator begin();
  std::default_sentinel_t end() const { return {}; }

  // The steps in the pass under way, or else in the next one. After a load, that is those that remain.
  std::int64_t steps() const;
  // Those that the whole of its epoch has.
  std::int64_t epoch_steps() const;
  // The epoch of the pass under way, or else of the next one.
  std::int64_t epoch() const;
  // Chooses the next pass's epoch. It keeps the place of a loaded state that is inside that epoch.
  void set_epoch(std::int64_t epoch);

  LoaderState state_dict() const;
  // The same, as Iterator::put_back would leave it. It suits a consumer that holds a batch that it has not used yet.
  LoaderState state_before_last_batch() const;
  // The next pass continues there. Throws, and says what differs, if the data or the order is another.
  void load_state_dict(const LoaderState& state);

  // Drops what was prefetched, and returns once no thread is inside a stage. Iterating starts them again.
  // Destroying the loader and its iterators does the same.
  void stop();

  // With `threads`, `prefetch`, `rank` and `world_size` filled in.
  const LoaderOptions& options() const;
  LoaderCosts costs() const;
  // The costs as a graph, with the bottleneck named.
  Profile profile() const;

 private:
  std::shared_ptr<Impl> impl_;
};

}  // namespace stoker
