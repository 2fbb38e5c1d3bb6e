#include <sys/wait.h>
#include <unistd.h>

#include <catch2/generators/catch_generators.hpp>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>
#include <set>
#include <thread>

#include "tests/faults/disk_spy.h"
#include "tests/storage/files.h"

namespace stoker::testing {
namespace {

using Image = DiskSpy::Image;

// One change to a dataset, with the folder as it is before and after.
class Change {
 public:
  Change(std::string operation, std::int64_t rows) : operation_(std::move(operation)), rows_(rows) {
    write_ids(folder_.path / "part", 100, 100 + rows);
    if (operation_ != "create") write_ids(path, 0, 7);
    if (operation_ == "overwrite damaged" || operation_ == "repair") write_file(path / "manifest.pb", "damaged");
    before = image();
    run();
    after = image();
    restore(before);
  }

  void run(int threads = 1) const {
    if (operation_ == "create") {
      write_ids(path, 0, rows_, Mode::create, threads);
    } else if (operation_ == "append") {
      write_ids(path, 7, 7 + rows_, Mode::append, threads);
    } else if (operation_ == "merge") {
      merge(std::vector{folder_.path / "part", path}, path, Mode::overwrite);
    } else if (operation_ == "repair") {
      repair(path);
    } else {
      write_ids(path, 0, rows_, Mode::overwrite, threads);  // Its first shard is the same as the old one.
    }
  }

  Image image() const { return fs::exists(path) ? Image(files_in(path)) : Image(); }

  void restore(const Image& image) const {
    fs::remove_all(path);
    if (!image) return;
    fs::create_directory(path);
    for (const auto& [name, bytes] : *image) write_file(path / name, bytes);
  }

  // Checks that the folder holds every file of the old dataset or of the new one, and says which.
  bool is_new(const Image& image) const {
    const Files files = image.value_or(Files());
    const bool changed = files.contains("manifest.pb") && files.at("manifest.pb") == after->at("manifest.pb");
    const Files expected = (changed ? after : before).value_or(Files());
    REQUIRE(files.contains("manifest.pb") == expected.contains("manifest.pb"));
    REQUIRE(std::ranges::includes(files, expected));
    return changed;
  }

  // The next write must succeed, and leave the new dataset's files and no others.
  void check_recovery() const {
    if (is_new(image())) {
      Writer(path, {.mode = Mode::append, .threads = 1}).commit();
    } else {
      run();
    }
    REQUIRE((image() == after));
  }

 private:
  Folder folder_;
  std::string operation_;
  std::int64_t rows_;

 public:
  fs::path path = folder_.path / "data";
  Image before;
  Image after;
};

auto operations() {
  return Catch::Generators::values<std::string>(
      {"create", "append", "overwrite", "overwrite damaged", "merge", "repair"});
}

std::size_t count_calls(const Change& change) {
  const DiskSpy spy(change.path);
  change.run();
  return spy.calls();
}

// Every image that a power cut during `act` may leave.
std::set<Image> power_cuts_during(const Change& change, const std::function<void()>& act) {
  const DiskSpy spy(change.path);
  act();
  std::set<Image> images;
  for (std::size_t calls = 0; calls <= spy.calls(); ++calls) {
    for (Image& image : spy.power_cut_images(calls)) images.insert(std::move(image));
  }
  return images;
}

TEST_CASE("a failure of any call leaves the old dataset or the new, and says which") {
  const std::string operation = GENERATE(operations());
  const auto [error, lasts, threads] =
      GENERATE(table<int, bool, int>({{ENOSPC, false, 1}, {EIO, true, 1}, {EIO, false, 3}}));
  const Change change(operation, 10);
  const std::size_t calls = count_calls(change);
  REQUIRE(calls > 8);
  for (std::size_t call = 0; call < calls; ++call) {
    CAPTURE(operation, error, lasts, call);
    change.restore(change.before);
    std::string failure;
    try {
      const DiskSpy spy(change.path, DiskSpy::Fault{call, error, lasts});
      change.run(threads);
    } catch (const Error& thrown) {
      failure = thrown.what();
      REQUIRE(thrown.code() == ErrorCode::io);
      REQUIRE_THAT(failure, ContainsSubstring(std::strerror(error)));
    }
    const bool published = failure.empty() || failure.contains("new dataset is in place");
    REQUIRE(change.is_new(change.image()) == published);
    if (!published && !lasts) REQUIRE((change.image() == change.before));
    change.check_recovery();
  }
}

TEST_CASE("short and interrupted calls change nothing") {
  const Change change(GENERATE(operations()), 10);
  const std::size_t calls = count_calls(change);
  change.restore(change.before);
  {
    const DiskSpy spy(change.path, DiskSpy::Fault{0, 0, true});
    change.run();
    CHECK(spy.calls() > calls);
  }
  CHECK((change.image() == change.after));
  for (std::size_t call = 0; call < calls; ++call) {
    CAPTURE(call);
    change.restore(change.before);
    const DiskSpy spy(change.path, DiskSpy::Fault{call, EINTR});
    change.run();
    REQUIRE((change.image() == change.after));
  }
}

TEST_CASE("a power cut at any point leaves the old dataset or the new, and the next write clears up") {
  const std::string operation = GENERATE(operations());
  CAPTURE(operation);
  const Change change(operation, 10);
  std::set<bool> outcomes;
  for (const Image& image : power_cuts_during(change, [&] { change.run(); })) {
    outcomes.insert(change.is_new(image));
    change.restore(image);
    change.check_recovery();
  }
  CHECK(outcomes.size() == 2);
}

TEST_CASE("a power cut cannot undo a commit that has returned") {
  const Change change(GENERATE(operations()), 10);
  const DiskSpy spy(change.path);
  change.run();
  for (const Image& image : spy.power_cut_images(spy.calls())) CHECK(change.is_new(image));
}

TEST_CASE("a second power cut, during the clear-up after the first, loses nothing") {
  const Change change(GENERATE("create", "overwrite", "overwrite damaged"), 6);
  std::set<Image> second_cuts;
  for (const Image& first : power_cuts_during(change, [&] { change.run(); })) {
    change.restore(first);
    for (const Image& second : power_cuts_during(
             change, [&] { const Writer writer(change.path, {.mode = Mode::overwrite, .threads = 1}); })) {
      REQUIRE(change.is_new(second) == change.is_new(first));
      second_cuts.insert(second);
    }
  }
  for (const Image& image : second_cuts) {
    change.restore(image);
    change.check_recovery();
  }
}

TEST_CASE("a journal that outlived its commit does not cost a dataset whose manifest is then lost") {
  const Change change(GENERATE("create", "append", "overwrite"), 10);
  const std::set<Image> images = power_cuts_during(change, [&] { change.run(); });
  const Rows ids = ids_in(change.path);
  for (Image image : images) {
    if (!change.is_new(image)) continue;
    image->erase("manifest.pb");
    change.restore(image);
    repair(change.path);
    REQUIRE(ids_in(change.path) == ids);
  }
}

// Runs the change in a child, and kills that after `delay`. False if it had finished.
bool run_in_child(const Change& change, std::chrono::duration<double> delay) {
  const pid_t child = fork();
  REQUIRE(child >= 0);
  if (child == 0) {
    try {
      change.run(2);
    } catch (...) {
      _exit(1);
    }
    _exit(0);
  }
  std::this_thread::sleep_for(delay);
  kill(child, SIGKILL);
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  REQUIRE((status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)));
  return status != 0;
}

TEST_CASE("kill -9 at 200 random moments leaves the old dataset or the new") {
  const std::string operation = GENERATE("create", "append", "overwrite", "merge");
  CAPTURE(operation);
  const Change change(operation, 60);
  std::mt19937_64 random(1);
  // The window follows the length of a run, however busy the machine is. Only a kill that left work half done counts.
  std::chrono::duration<double> window = std::chrono::milliseconds(5);
  for (int kills = 0; kills < 50;) {
    change.restore(change.before);
    const bool killed = run_in_child(change, window * std::uniform_real_distribution()(random));
    window *= killed ? 1.05 : 0.8;
    const Image image = change.image();
    kills += image != change.before && image != change.after ? 1 : 0;
    change.check_recovery();
  }
}

}  // namespace
}  // namespace stoker::testing
