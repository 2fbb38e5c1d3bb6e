// Usage: fuzzer [--samples=FOLDER] --list
//        fuzzer [--samples=FOLDER] --target=NAME --scratch=FOLDER [--seeds=FOLDER] [libFuzzer's arguments]
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <span>
#include <sstream>

#include "stoker/error.h"
#include "tests/fuzz/target.h"

namespace stoker::fuzz {
namespace {

Target chosen;

void choose(std::span<char*> arguments) {
  std::map<std::string, std::string> flags;  // libFuzzer leaves those with two dashes alone.
  for (const std::string argument : arguments) {
    flags[argument.substr(0, argument.find('='))] = argument.substr(argument.find('=') + 1);
  }
  Targets targets = core_targets();
  if (flags.contains("--samples")) targets.merge(parser_targets(flags["--samples"]));
  if (!targets.contains(flags["--target"])) {
    for (const auto& [name, set_up] : targets) std::cout << name << '\n';
    std::exit(flags.contains("--list") ? 0 : 2);
  }
  chosen = targets.at(flags["--target"])(flags.at("--scratch"));
  for (std::size_t i = 0; flags.contains("--seeds") && i < chosen.seeds.size(); ++i) {
    write_file(flags["--seeds"] + "/seed-" + std::to_string(i), chosen.seeds[i]);
  }
}

}  // namespace

std::string read_file(const std::filesystem::path& path) {
  return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
}

void write_file(const std::filesystem::path& path, std::string_view bytes) {
  if (!(std::ofstream(path, std::ios::binary) << bytes).flush()) std::abort();
}

}  // namespace stoker::fuzz

// NOLINTBEGIN(readability-identifier-naming): libFuzzer sets these names.
extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  stoker::fuzz::choose(std::span(*arguments, *count));
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    stoker::fuzz::chosen.run({data, data + size});
  } catch (const stoker::Error&) {  // NOLINT(bugprone-empty-catch): refusing the input is right.
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
