#include "stoker/profile.h"

#include <algorithm>
#include <cmath>
#include <ostream>
#include <set>
#include <span>
#include <utility>

#include "lib/tensor/message.h"
#include "stoker/loader.h"

namespace stoker {
namespace {

// Takes the time spent blocked on the disk out of the steps that it was part of. Fetching is the first
// to touch a page, unless checksums are off.
LoaderCosts without_disk_time(LoaderCosts costs) {
  double left = costs.disk_seconds;
  for (StageCost* step : {&costs.fetch, &costs.decode, &costs.collate}) {
    const double part = std::min(left, step->seconds);
    step->seconds -= part;
    left -= part;
  }
  for (StageCost& stage : costs.stages) {
    const double part = std::min(left, stage.seconds);
    stage.seconds -= part;
    left -= part;
  }
  return costs;
}

CostGraph graph_of(const LoaderCosts& costs) {
  CostGraph graph;
  std::set<std::string> names{"wait", "consumer"};
  const auto add = [&](const std::string& name, double seconds, std::vector<CostGraph::Input> inputs,
                       std::vector<CostGraph::Output> outputs) {
    const auto id = static_cast<std::int32_t>(graph.nodes.size());
    graph.nodes.push_back({.name = name,
                           .id = id,
                           .inputs = std::move(inputs),
                           .outputs = std::move(outputs),
                           .compute_cost = std::llround(seconds * 1e6)});
    return CostGraph::Input{id, 0};
  };
  const auto add_step = [&](const StageCost& step, std::vector<CostGraph::Input> inputs) {
    const std::string base = step.name.empty() ? "stage" : printable(step.name);
    std::string name = base;
    for (int number = 2; !names.insert(name).second; ++number) name = message(base, '_', number);
    return add(name, step.seconds, std::move(inputs), {{static_cast<std::int64_t>(step.bytes)}});
  };

  const auto order = add_step(costs.order, {});
  const auto disk = add_step({"disk", costs.disk_seconds, costs.disk_bytes}, {});
  const auto fetch = add_step(costs.fetch, {order, disk});
  std::vector<CostGraph::Input> batch{add_step(costs.decode, {fetch}), add_step(costs.collate, {fetch})};
  for (const StageCost& stage : costs.stages) batch = {add_step(stage, batch)};

  std::int64_t delivered = 0;
  for (const CostGraph::Input& input : batch) delivered += graph.source(input).size;
  const auto wait = add("wait", costs.wait_seconds, batch, {{delivered}});
  add("consumer", costs.consumer_seconds, {wait}, {});
  graph.nodes.back().is_final = true;
  return graph;
}

// Compares how long the loop would take with a loader that cost nothing, and with a consumer that did.
std::string bottleneck_of(const CostGraph& graph, const LoaderCosts& costs) {
  if (costs.batches == 0) return {};
  const auto steps = std::span(graph.nodes).first(graph.node("wait").id);
  double work = 0;
  for (const CostGraph::Node& step : steps) work += static_cast<double>(step.compute_cost) / 1e6;
  if (costs.consumer_seconds >= std::max(costs.wait_seconds, work / costs.threads)) return "consumer";
  const auto cheaper = [](const auto& a, const auto& b) { return a.compute_cost < b.compute_cost; };
  return std::max_element(steps.begin(), steps.end(), cheaper)->name;
}

}  // namespace

Profile::Profile(LoaderCosts costs)
    : costs_(std::move(costs)),
      graph_(graph_of(without_disk_time(costs_))),
      bottleneck_(bottleneck_of(graph_, costs_)) {}

std::string Profile::advice() const {
  if (bottleneck_.empty()) return "Take some batches first.";
  if (bottleneck_ == "consumer") {
    return costs_.wait_seconds < costs_.consumer_seconds / 10
               ? "The loader keeps up, so no option of it will help; move work from the loop into stages."
               : "The loop's own work takes longest; move some into stages, and raise the threads option to hide the "
                 "rest.";
  }
  if (bottleneck_ == "disk")
    return "Set shuffle=block to read in long runs, or pack with --compress zstd to read less.";
  if (bottleneck_ == "decode") return "Raise the threads option, or pack with --compress none.";
  if (bottleneck_ == "fetch") {
    return "Raise the threads option. Each page is mapped and checked only once, so the first epoch costs the most.";
  }
  if (bottleneck_ == "collate")
    return "Raise the threads option, open only the fields in use, or set collate=views to copy nothing.";
  if (bottleneck_ == "order") return "Raise batch_size or threads.";
  return "Raise the threads option, or make this stage cheaper.";
}

std::ostream& operator<<(std::ostream& out, const Profile& profile) { return out << profile.text(); }

Profile Loader::profile() const { return Profile(costs()); }

}  // namespace stoker
