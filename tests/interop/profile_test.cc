#include <catch2/generators/catch_generators.hpp>
#include <chrono>
#include <fstream>
#include <sstream>
#include <thread>

#include "tests/support/fixtures.h"

namespace stoker::testing {
namespace {

void pause() { std::this_thread::sleep_for(std::chrono::milliseconds(20)); }

Dataset twenty_rows(Folder& folder) {
  return folder.write(std::vector<TensorMap>(20, {{"x", Tensor::of({1.F, 2.F})}}));
}

TEST_CASE("a slow stage is named as the bottleneck") {
  Folder folder;
  Loader loader(twenty_rows(folder), {.batch_size = 2,
                                      .stages = {stages::cast("x", DType::float64), {"slow", [](Batch&) { pause(); }}},
                                      .threads = GENERATE(1, 2, 8)});
  CHECK(loader.profile().bottleneck().empty());
  for (const Batch& batch : loader) CHECK(batch.size() == 2);
  const Profile profile = loader.profile();
  CHECK(profile.bottleneck() == "slow");
  CHECK_THAT(profile.text(), ContainsSubstring("20 rows in 10 batches") && ContainsSubstring("Bottleneck: slow") &&
                                 ContainsSubstring("threads"));
  CHECK(profile.graph().node("slow").compute_cost >= 200'000);
  CHECK(profile.graph().node("cast").outputs.at(0).size == 20 * 16);
}

TEST_CASE("a slow consumer is named as the bottleneck") {
  Folder folder;
  Loader loader(twenty_rows(folder),
                {.batch_size = 2, .stages = {stages::cast("x", DType::float64)}, .threads = GENERATE(1, 2)});
  for ([[maybe_unused]] const Batch& batch : loader) pause();
  CHECK(loader.profile().bottleneck() == "consumer");
  CHECK(loader.profile().graph().node("consumer").compute_cost >= 180'000);
}

TEST_CASE("the disk and decoding are told apart, each with its advice") {
  LoaderCosts costs{.batches = 1, .threads = 2, .wait_seconds = 4, .consumer_seconds = 1};
  costs.fetch.seconds = 6;
  costs.decode.seconds = 3;
  costs.disk_seconds = 5;
  CHECK(Profile(costs).bottleneck() == "disk");
  CHECK_THAT(Profile(costs).advice(), ContainsSubstring("shuffle=block"));
  CHECK(Profile(costs).graph().node("fetch").compute_cost == 1'000'000);
  costs.fetch.seconds = costs.disk_seconds = 2;
  CHECK(Profile(costs).bottleneck() == "decode");
  CHECK_THAT(Profile(costs).advice(), ContainsSubstring("--compress"));
}

TEST_CASE("a profile's nodes have distinct names, and every edge resolves") {
  const CostGraph graph = Profile({.stages = {{"cast"}, {"cast"}, {"consumer"}, {"disk"}, {""}, {"\xff\x1b"}}}).graph();
  std::string names;
  for (const CostGraph::Node& node : graph.nodes) {
    names += node.name + ' ';
    for (const CostGraph::Input& input : node.inputs) CHECK(graph.source(input).alias_input_port == -1);
  }
  CHECK(names == "order disk fetch decode collate cast cast_2 consumer_2 disk_2 stage \\xff\\x1b wait consumer ");
  CHECK_THROWS_AS(graph.source({0, 1}), Error);
  CHECK_THROWS_AS(graph.source({99, 0}), Error);
}

TEST_CASE("a CostGraph round-trips through its wire format") {
  const CostGraph graph{
      {{.name = "a", .device = "/cpu:0", .id = 7, .outputs = {{1}, {std::int64_t{1} << 40, 0}}},
       {.name = "b", .inputs = {{7, 1}}, .control_inputs = {7}, .compute_cost = 5, .is_final = true}}};
  CHECK(CostGraph::parse(graph.serialize()) == graph);
  CHECK_THROWS_WITH(CostGraph::parse(graph.serialize().substr(0, 5)), ContainsSubstring("not a CostGraphDef"));
}

TEST_CASE("a profile is saved as its extension says") {
  const Folder folder;
  const Profile profile({.batches = 1, .consumer_seconds = 1});
  const auto saved = [&](const std::string& name) {
    profile.save(folder.path / name);
    return (std::ostringstream() << std::ifstream(folder.path / name).rdbuf()).str();
  };
  CHECK(CostGraph::parse(saved("a.PB")) == profile.graph());
  CHECK(saved("a.dot") == profile.dot());
  CHECK(saved("a.txt") == profile.text());
  CHECK_THROWS_WITH(saved("a.png"), ContainsSubstring("a.png") && ContainsSubstring(".pb"));
  CHECK_THROWS_WITH(saved("missing/a.pb"), ContainsSubstring("No such file"));
}

}  // namespace
}  // namespace stoker::testing
