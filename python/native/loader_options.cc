#include "python/native/loader_options.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/variant.h>

#include "lib/tensor/message.h"
#include "python/native/arrays.h"
#include "python/native/python_stage.h"

namespace stoker::python {
namespace {

// Each is a Stage, or a Python one's name, a weak reference to it, and whether it runs on the loop's thread.
std::vector<Stage> to_stages(nb::handle given, nb::handle framework, const LoaderOptions& options) {
  std::vector<Stage> stages(nb::len(given));
  std::set<std::string> later_fields;
  std::set<std::string> fed_fields;
  for (std::size_t i = stages.size(); i-- > 0;) {
    const nb::object stage = given[i];
    if (nb::try_cast(stage, stages[i])) {
      later_fields.insert(stages[i].stacks);
      fed_fields.insert(stages[i].stacks);
    } else {
      stages[i] = python_stage({nb::cast<std::string>(stage[0]), share(stage[1]), share(framework),
                                options.collate == Collate::views, later_fields, nb::cast<bool>(stage[2]),
                                std::exchange(fed_fields, {})});
    }
  }
  return stages;
}

}  // namespace

LoaderOptions loader_options(const Options& given, nb::handle framework) {
  LoaderOptions options;
  given.read("batch_size", options.batch_size);
  given.read("shuffle", options.shuffle, {"none", "global", "block"});
  given.read("seed", options.seed);
  given.read("drop_last", options.drop_last);
  read_collation(given, options);
  given.read("threads", options.threads);
  options.stages = to_stages(given.get("stages"), framework, options);
  given.read("prefetch", options.prefetch);
  given.read("prefetch_bytes", options.prefetch_bytes);
  given.read("rank", options.rank);
  given.read("world_size", options.world_size);
  given.read("distributed", options.distributed);
  given.read("allow_empty", options.allow_empty);
  given.read("epoch_size", options.epoch_size);

  if (const nb::object array = given.get("weights"); !array.is_none()) {
    const Tensor weights = from_numpy(array);
    options.weights.emplace(weights.values<double>().begin(), weights.values<double>().end());
  }
  std::optional<std::pair<std::string, std::int64_t>> budget;
  given.read("token_budget", budget);
  if (budget) options.token_budget = TokenBudget{budget->first, budget->second};
  return options;
}

nb::dict from_state(const LoaderState& state) { return nb::borrow<nb::dict>(nb::cast(state.values)); }

LoaderState to_state(const nb::dict& state) {
  LoaderState result;
  for (const auto [key, value] : state) {
    std::string name;
    if (!nb::try_cast(key, name) || !nb::try_cast(value, result.values[name])) {
      fail(ErrorCode::mismatch, "this is not a loader's state: its entry ", printable(nb::repr(key).c_str()),
           " is not an integer, a str or a list of integers");
    }
  }
  return result;
}

}  // namespace stoker::python
