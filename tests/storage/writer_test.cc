#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <catch2/generators/catch_generators.hpp>
#include <thread>

#include "lib/storage/threads.h"
#include "stoker/interrupt.h"
#include "stoker/limits.h"
#include "tests/storage/files.h"

namespace stoker::testing {
namespace {

// A dataset's path, in a folder of its own.
struct Destination {
  // Checks the error, and that no file changed.
  void check_refused(ErrorCode code, const std::string& cause, const std::function<void()>& call) const {
    const Files before = files_in(path);
    check_error(code, {path, cause}, call);
    CHECK((files_in(path) == before));
  }

  Folder folder;
  fs::path path = folder.path / "data";
};

// Runs `call` in a forked child, and returns the code of the error that it throws.
std::optional<ErrorCode> error_in_child(const std::function<void()>& call) {
  const pid_t child = fork();
  if (child == 0) {
    try {
      call();
    } catch (const Error& error) {
      _exit(100 + static_cast<int>(error.code()));
    }
    _exit(0);
  }
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  REQUIRE(WIFEXITED(status));
  return status == 0 ? std::nullopt : std::optional(static_cast<ErrorCode>(WEXITSTATUS(status) - 100));
}

TEST_CASE_METHOD(Destination, "each mode creates a dataset, and the folders above it") {
  const Mode mode = GENERATE(Mode::create, Mode::append, Mode::overwrite);
  write_ids(path / "a/b/", 0, 10, mode);
  CHECK(ids_in(path / "a/b") == counting(0, 10));
  CHECK(files_in(path / "a/b").size() == 4);
}

TEST_CASE_METHOD(Destination, "append adds rows and leaves the old shards as they are") {
  write_ids(path, 0, 6);
  Files shards = files_in(path);
  shards.erase("manifest.pb");
  write_ids(path, 6, 11, Mode::append);
  CHECK(ids_in(path) == counting(0, 11));
  for (const auto& [name, bytes] : shards) CHECK(read_file(path / name) == bytes);

  const Files before = files_in(path);
  write_ids(path, 0, 0, Mode::append);
  CHECK((files_in(path) == before));
}

TEST_CASE_METHOD(Destination, "overwrite gives the files that create would, and deletes only its own") {
  const std::int64_t first = GENERATE(0, 100);  // From 0, some shards come out the same as before.
  const Files strangers{
      {"README.md", "a"}, {"notes.shard", "b"}, {"video.partial", "c"}, {"00009-0123456789abcdef.shard", "d"}};
  write_ids(path, 0, 20);
  for (const auto& [name, bytes] : strangers) write_file(path / name, bytes);
  write_ids(path, first, first + 6, Mode::overwrite);

  write_ids(folder.path / "fresh", first, first + 6);
  Files expected = files_in(folder.path / "fresh");
  expected.insert(strangers.begin(), strangers.end());
  CHECK((files_in(path) == expected));
}

TEST_CASE_METHOD(Destination, "overwrite replaces a damaged dataset") {
  write_ids(path, 0, 20);
  write_file(GENERATE(true, false) ? path / "manifest.pb" : inspect(path).shards[0], "damaged");
  write_ids(path, 0, 5, Mode::overwrite);
  CHECK(ids_in(path) == counting(0, 5));
  CHECK(files_in(path).size() == 3);
}

TEST_CASE_METHOD(Destination, "a writer that does not commit publishes nothing and leaves nothing") {
  const auto abandon = [&](const fs::path& where, Mode mode) {
    Writer writer(where, {.mode = mode, .shard_size = 64, .threads = 3});
    append_ids(writer, 0, 50);
  };
  abandon(path / "a/b", Mode::create);
  CHECK(fs::is_empty(folder.path));

  write_ids(path, 0, 6);
  const Files before = files_in(path);
  abandon(path, GENERATE(Mode::append, Mode::overwrite));
  CHECK((files_in(path) == before));
}

TEST_CASE_METHOD(Destination, "an interrupt at any point stops the writer and leaves nothing") {
  struct Interrupted {};
  const int threads = GENERATE(1, 3);
  write_ids(path, 0, 6);
  const Files before = files_in(path);
  for (int polls = 0;; ++polls) {
    int left = polls;
    try {
      const InterruptScope scope([&] {
        if (left-- == 0) throw Interrupted();
      });
      write_ids(path, 100, 112, Mode::overwrite, threads);
      CHECK(left >= 0);
      break;
    } catch (const Interrupted&) {
      REQUIRE((files_in(path) == before));
    }
  }
  CHECK(ids_in(path) == counting(100, 112));
}

TEST_CASE_METHOD(Destination, "an interrupt comes through within a large value, and on every thread") {
  struct Interrupted {};
  const Tensor value = Tensor::zeros(DType::uint8, {4 << 20});
  int polls = 0;
  {
    const InterruptScope scope([&] { ++polls; });
    Writer writer(path, {.compress = Codec::zstd, .threads = 1});
    writer.append({{"x", value}});
    writer.commit();
  }
  CHECK(polls >= 63);  // Between its frames.

  const InterruptScope scope([] { throw Interrupted(); });
  CHECK_THROWS_AS(Helpers(3).for_each(3,
                                      [](std::size_t) {
                                        for (;;) {
                                          std::this_thread::sleep_for(std::chrono::milliseconds(20));
                                          poll_interrupt();
                                        }
                                      }),
                  Interrupted);
}

TEST_CASE_METHOD(Destination, "a writer that has failed frees the folder at once") {
  struct Interrupted {};
  Writer failed(path);
  append_ids(failed, 0, 3);
  {
    const InterruptScope scope([] { throw Interrupted(); });
    CHECK_THROWS_AS(failed.commit(), Interrupted);
  }
  write_ids(path, 5, 9);
  CHECK(ids_in(path) == counting(5, 9));
}

TEST_CASE_METHOD(Destination, "a writer whose folder has gone leaves alone what takes its place") {
  const Mode mode = GENERATE(Mode::append, Mode::overwrite);
  if (GENERATE(true, false)) write_ids(path, 0, 6);
  std::optional<Writer> stale(std::in_place, path, WriterOptions{.mode = mode, .shard_size = 64, .threads = 1});
  append_ids(*stale, 0, GENERATE(0, 1, 9));
  GENERATE(true, false) ? fs::rename(path, folder.path / "moved") : static_cast<void>(fs::remove_all(path));

  Writer fresh(path, {.shard_size = 64, .threads = 1});
  append_ids(fresh, 100, 110);
  const bool is_fresh_first = GENERATE(true, false);
  if (is_fresh_first) fresh.commit();
  if (GENERATE(true, false)) check_refused(ErrorCode::replaced, "moved or removed", [&] { stale->commit(); });
  stale.reset();
  if (!is_fresh_first) fresh.commit();
  CHECK(ids_in(path) == counting(100, 110));
}

TEST_CASE_METHOD(Destination, "a shard that was being compressed when its folder went is not written") {
  Writer stale(path, {.compress = Codec::zstd, .threads = 1});
  stale.append({{"x", Tensor::zeros(DType::uint8, {1 << 20})}});
  bool has_moved = false;
  const InterruptScope scope([&] {
    if (std::exchange(has_moved, true)) return;
    fs::rename(path, folder.path / "moved");
    fs::create_directory(path);
  });
  check_error(ErrorCode::replaced, {path}, [&] { stale.commit(); });
  CHECK(fs::is_empty(path));
}

TEST_CASE_METHOD(Destination, "a destination that is taken is refused, and stays as it was") {
  const Mode mode = GENERATE(Mode::create, Mode::append, Mode::overwrite);
  const auto write = [&] { write_ids(path, 0, 5, mode); };
  SECTION("a file") {
    write_file(path, "precious");
    check_error(ErrorCode::already_exists, {path, "not a folder"}, write);
    CHECK(read_file(path) == "precious");
  }
  SECTION("a folder of other files") {
    fs::create_directory(path);
    write_file(path / "00000.partial", "precious");
    check_refused(ErrorCode::already_exists, "not a Stoker dataset", write);
  }
  SECTION("another program's manifest.pb") {
    fs::create_directory(path);
    write_file(path / "manifest.pb", "precious");
    check_refused(mode == Mode::create ? ErrorCode::already_exists : ErrorCode::corrupt, "", write);
  }
  SECTION("shards that have lost their manifest") {
    write_ids(path, 0, 9);
    fs::remove(path / "manifest.pb");
    check_refused(ErrorCode::corrupt, "stoker repair", write);
  }
  SECTION("a dataset") {
    write_ids(path, 0, 9);
    check_refused(ErrorCode::already_exists, "already exists", [&] { write_ids(path, 0, 5); });
  }
}

TEST_CASE_METHOD(Destination, "a second writer is refused, in this process or another") {
  const Mode mode = GENERATE(Mode::create, Mode::append, Mode::overwrite);
  Writer first(path, {.shard_size = 64, .threads = 1});
  append_ids(first, 0, 10);
  check_refused(ErrorCode::locked, "another writer", [&] { write_ids(path, 0, 1, mode); });
  CHECK(error_in_child([&] { write_ids(path, 0, 1, mode); }) == ErrorCode::locked);
  check_error(ErrorCode::not_found, {path, "no dataset yet"}, [&] { Dataset::open(path); });
  first.commit();
  write_ids(path, 10, 12, Mode::append);
  CHECK(ids_in(path) == counting(0, 12));
}

TEST_CASE_METHOD(Destination, "a forked child can neither use nor discard its parent's writer") {
  std::optional<Writer> writer(std::in_place, path, WriterOptions{.shard_size = 64, .threads = 1});
  append_ids(*writer, 0, 10);
  CHECK(error_in_child([&] { writer->commit(); }) == ErrorCode::invalid_argument);
  CHECK_FALSE(error_in_child([&] { writer.reset(); }));
  writer->commit();
  CHECK(ids_in(path) == counting(0, 10));
}

TEST_CASE_METHOD(Destination, "writers that race to append lose no rows") {
  std::atomic<int> other_errors = 0;
  const auto append_some = [&] {
    for (int done = 0; done < 8 && other_errors == 0;) {
      try {
        Writer writer(path, {.mode = Mode::append, .threads = 1});
        append_ids(writer, writer.size(), writer.size() + 3);
        writer.commit();
        ++done;
      } catch (const Error& error) {
        other_errors += error.code() == ErrorCode::locked ? 0 : 1;
        std::this_thread::sleep_for(std::chrono::microseconds(200));
      }
    }
  };
  {
    const std::array<std::jthread, 3> writers{std::jthread(append_some), std::jthread(append_some),
                                              std::jthread(append_some)};
  }
  CHECK(other_errors == 0);
  CHECK(ids_in(path) == counting(0, 72));
}

TEST_CASE_METHOD(Destination, "a reader keeps its snapshot, or is told that the dataset was replaced") {
  write_ids(path, 0, 8);
  const Dataset before_append = Dataset::open(path);
  write_ids(path, 8, 12, Mode::append);
  CHECK(ids_in(before_append) == counting(0, 8));

  const Dataset before_overwrite = Dataset::open(path);
  const TensorMap held = before_overwrite[1];
  write_ids(path, 100, 112, Mode::overwrite);
  CHECK(held["id"].item<std::int64_t>() == 1);
  CHECK(ids_in(before_append) == counting(0, 8));
  check_error(ErrorCode::replaced, {path, "replaced"}, [&] { before_overwrite[5]; });
}

TEST_CASE_METHOD(Destination, "a reader that races with overwrites never sees a mix") {
  write_ids(path, 0, 40);
  std::atomic<bool> writing = true;
  const std::jthread writer([&] {
    for (std::int64_t version = 1; version <= 15; ++version) {
      write_ids(path, version * 100, version * 100 + 40, Mode::overwrite);
    }
    writing = false;
  });
  do {
    try {
      const Rows ids = ids_in(path);
      REQUIRE(ids == counting(ids.at(0), ids.at(0) + 40));
    } catch (const Error& error) {
      INFO(error.what());
      REQUIRE(error.code() == ErrorCode::replaced);
    }
  } while (writing);
}

TEST_CASE_METHOD(Destination, "a dataset can be rewritten from itself") {
  write_ids(path, 0, 10);
  const Dataset reversed = Dataset::open(path).take(Slice{9, 10, -1});
  Writer writer(path, {.mode = Mode::overwrite, .shard_size = 64});
  for (const TensorMap& row : reversed) writer.append(row);
  writer.commit();
  CHECK(ids_in(path) == Rows{9, 8, 7, 6, 5, 4, 3, 2, 1, 0});
}

TEST_CASE_METHOD(Destination, "a link that leads nowhere is refused as such, and stays") {
  fs::create_symlink(folder.path / "nowhere", path);
  check_error(ErrorCode::not_found, {path.string(), "leads nowhere"}, [&] { write_ids(path, 0, 1); });
  CHECK(fs::is_symlink(path));
  CHECK(!fs::exists(folder.path / "nowhere"));
}

TEST_CASE_METHOD(Destination, "a dataset opens as a folder of links, and reading writes nothing") {
  write_ids(folder.path / "real", 0, 10);
  fs::create_directory(path);
  const Files before = files_in(folder.path / "real");
  for (const auto& [name, bytes] : before) fs::create_symlink(folder.path / "real" / name, path / name);
  const auto changed = fs::last_write_time(path);
  CHECK(ids_in(path) == counting(0, 10));
  CHECK(verify(path).empty());
  CHECK(fs::last_write_time(path) == changed);

  write_ids(path, 50, 52, Mode::overwrite);
  CHECK((files_in(folder.path / "real") == before));
}

TEST_CASE_METHOD(Destination, "a row that does not fit is refused by number, and the writer goes on") {
  const auto row = [](std::int64_t id, const Tensor& x) { return TensorMap{{"id", Tensor::scalar(id)}, {"x", x}}; };
  const Tensor good = Tensor::of({1, 2});
  const bool declared = GENERATE(false, true);
  const Schema schema{{"id", DType::int64}, {"x", DType::int32, {2}}};
  Writer writer(path, {.schema = declared ? std::optional(schema) : std::nullopt, .shard_size = 64});
  for (int id = 0; id < 7; ++id) writer.append(row(id, good));
  const auto check_rejected = [&](const TensorMap& bad, const std::string& cause) {
    check_error(ErrorCode::mismatch, {path, "row 7", cause}, [&] { writer.append(bad); });
  };
  check_rejected(row(7, Tensor::of({1.0F, 2.0F})), R"(field "x": the value is float32[2])");
  check_rejected(row(7, good.reshape({1, 2})), "int32[1,2]");
  check_rejected({{"a", Tensor::of_text("\xff")}}, declared ? "no such field" : "not UTF-8");
  if (declared) {
    check_rejected(row(7, Tensor::of({1, 2, 3})), "the schema says int32[2]");
    check_rejected({{"x", good}}, R"(field "id": the row lacks)");
    Column ids = Column::stacked(Tensor::of<std::int64_t>({7, 8}));
    const Column ragged = Column::ragged(Tensor::of({1, 2, 3}), Rows{0, 2, 3});
    check_error(ErrorCode::mismatch, {"row 8", "int32[1]"},
                [&] { writer.append_columns({{"id", ids}, {"x", ragged}}); });
  }
  check_error(ErrorCode::mismatch, {"twice"}, [&] { writer.append_row({{"x", good}, {"x", good}}); });
  check_error(ErrorCode::mismatch, {"has 0 rows"},
              [&] { writer.append_columns({{"x", Column::stacked(good.reshape({1, 2}))}, {"id", Column()}}); });
  writer.append(row(7, good));
  writer.commit();
  CHECK(Dataset::open(path).schema() == schema);
  CHECK(ids_in(path) == counting(0, 8));
}

TEST_CASE_METHOD(Destination, "an append of another type is refused") {
  write_ids(path, 0, 5);
  check_refused(ErrorCode::mismatch, "row 5",
                [&] { Writer(path, {.mode = Mode::append}).append({{"id", Tensor::scalar(0.5)}}); });
  check_refused(ErrorCode::mismatch, "int32",
                [&] { const Writer writer(path, {.mode = Mode::append, .schema = Schema{{"id", DType::int32}}}); });
}

TEST_CASE_METHOD(Destination, "bad options and names are refused, and nothing is left") {
  const auto check_options = [&](ErrorCode code, const std::string& cause, const WriterOptions& options) {
    check_error(code, {cause}, [&] {
      Writer writer(path, options);
      append_ids(writer, 0, 1);
      writer.commit();
    });
  };
  check_options(ErrorCode::invalid_argument, "shard_size", {.shard_size = 0});
  check_options(ErrorCode::invalid_argument, "threads", {.threads = -1});
  check_options(ErrorCode::invalid_argument, "1 to 22", {.compress = {Codec::zstd, 23}});
  check_options(ErrorCode::not_found, R"("di")", {.compress_fields = {{"di", Codec::zstd}}});
  check_error(ErrorCode::invalid_argument, {"not a path"}, [] { const Writer writer(""); });
  for (const char* text : {"", "gzip", "zstd:", "zstd:0", "zstd:3x", "zstd:99999999999"}) {
    check_error(ErrorCode::invalid_argument, {"compress must be"}, [&] { Compression::parse(text); });
  }
  const auto append = [&](const std::string& name, const Tensor& value) { Writer(path).append({{name, value}}); };
  check_error(ErrorCode::invalid_argument, {path, "not empty"}, [&] { append("", Tensor::scalar(1)); });
  check_error(ErrorCode::invalid_argument, {path, "\\xff"}, [&] { append("\xff", Tensor::scalar(1)); });
  check_error(ErrorCode::limit, {path, "4096"},
              [&] { append(std::string(kMaxNameBytes + 1, 'x'), Tensor::scalar(1)); });
  // No reader could open a dataset with this field.
  check_error(ErrorCode::limit, {"limit"}, [] { Schema{{"x", DType::int32, {kFree, std::int64_t{1} << 40}}}; });
  CHECK(fs::is_empty(folder.path));
}

TEST_CASE_METHOD(Destination, "a writer takes nothing after its commit") {
  Writer writer(path);
  writer.commit();
  check_refused(ErrorCode::invalid_argument, "committed", [&] { append_ids(writer, 0, 1); });
  check_refused(ErrorCode::invalid_argument, "committed", [&] { writer.commit(); });
}

TEST_CASE_METHOD(Destination, "opening what is not a dataset names the path and the cause") {
  const auto open = [&] { Dataset::open(path); };
  check_error(ErrorCode::not_found, {path, "missing"}, open);
  write_file(path, "text");
  check_error(ErrorCode::corrupt, {path, "not a Stoker dataset"}, open);
  fs::remove(path);
  fs::create_directory(path);
  check_error(ErrorCode::not_found, {path, "no manifest.pb"}, open);
  REQUIRE(mkfifo((path / "manifest.pb").c_str(), 0600) == 0);
  check_error(ErrorCode::corrupt, {path, "not a Stoker manifest"}, open);
}

TEST_CASE_METHOD(Destination, "an empty, cut, grown, foreign or missing file is named with the cause") {
  write_ids(path, 0, 3);
  const fs::path file = GENERATE(true, false) ? path / "manifest.pb" : inspect(path).shards[0];
  const std::string whole = read_file(file);
  const std::map<std::string, std::string> causes{{"", "empty"},
                                                  {whole.substr(0, 20), "cut short"},
                                                  {whole.substr(0, whole.size() - 1), "cut short"},
                                                  {whole + "x", "has grown"},
                                                  {std::string(200, 'P'), "not a Stoker"}};
  for (const auto& [bytes, cause] : causes) {
    write_file(file, bytes);
    check_error(ErrorCode::corrupt, {file, cause}, [&] { ids_in(path); });
  }
  fs::remove(file);
  CHECK_THROWS_WITH(ids_in(path), ContainsSubstring(file.filename()) && ContainsSubstring("missing"));
}

TEST_CASE_METHOD(Destination, "opening touches no shard") {
  write_ids(path, 0, 8);
  fs::remove(inspect(path).shards[0]);
  CHECK(ids_in(Dataset::open(path).take(Slice{4, 4})) == counting(4, 8));
}

TEST_CASE_METHOD(Destination, "an empty dataset works everywhere") {
  const Schema schema = GENERATE(Schema{}, Schema{{"id", DType::int64}});
  Writer(path, {.schema = schema.empty() ? std::nullopt : std::optional(schema), .compress = Codec::zstd}).commit();
  const Dataset dataset = Dataset::open(path);
  CHECK(dataset.empty());
  CHECK(dataset.schema() == schema);
  CHECK(dataset.columns(0, 0).size() == schema.size());
  CHECK(dataset.split({0.5, 0.5}).at(1).empty());
  CHECK(Dataset::concat({dataset, dataset}).empty());
  CHECK(load_batch(dataset, {}).empty());
  CHECK(inspect(path).fingerprint == dataset.fingerprint());
  CHECK(verify(path).empty());
  for (const Shuffle shuffle : {Shuffle::none, Shuffle::global, Shuffle::block}) {
    Loader loader(dataset, {.batch_size = 4, .shuffle = shuffle});
    loader.load_state_dict(loader.state_dict());
    CHECK(loader.steps() == 0);
    CHECK_FALSE(loader.begin().next());
  }
  merge(std::vector{path, path}, folder.path / "merged");
  CHECK(Dataset::open(folder.path / "merged").schema() == schema);
  write_ids(path, 0, 3, Mode::append);
  CHECK(Dataset::open(path).schema() == Schema{{"id", DType::int64}});
  CHECK(ids_in(path) == counting(0, 3));
}

TEST_CASE_METHOD(Destination, "merge equals writing the rows in one go") {
  std::vector<TensorMap> all;
  std::vector<fs::path> parts;
  for (int part = 0; part < 3; ++part) {
    std::vector<TensorMap> rows(5, {{"x", Tensor::of(std::vector<int>(100 + part, part))}});
    if (part == 1) rows[2].put("y", Tensor::of_text("rare"));
    all.append_range(rows);
    folder.write(rows,
                 {.shard_size = 1000, .compress = part == 2 ? Codec::zstd : Codec::none, .metadata = {{"k", "v"}}});
    parts.push_back(folder.last);
  }
  merge(parts, path);
  const Dataset merged = Dataset::open(path);
  const Dataset whole = folder.write(all);
  CHECK(std::ranges::equal(merged, all));
  CHECK(merged.schema() == whole.schema());
  CHECK(merged.fingerprint() == whole.fingerprint());
  CHECK(merged.metadata() == Metadata{{"k", "v"}});
}

TEST_CASE_METHOD(Destination, "merge may have its destination among its parts") {
  write_ids(path, 0, 5);
  write_ids(folder.path / "more", 5, 7);
  merge(std::vector{folder.path / "more", path}, path, Mode::overwrite);
  CHECK(ids_in(path) == Rows{5, 6, 0, 1, 2, 3, 4});
  merge(std::vector{path}, path, Mode::append);
  CHECK(ids_in(path) == Rows{5, 6, 0, 1, 2, 3, 4, 5, 6, 0, 1, 2, 3, 4});
  CHECK(files_in(path).size() == 7);
}

TEST_CASE_METHOD(Destination, "merge refuses parts that clash or are damaged, and publishes nothing") {
  folder.write({{{"id", Tensor::scalar(1)}}}, {.metadata = {{"k", "v"}}});
  const fs::path first = folder.last;
  const auto merge_last = [&] { merge(std::vector{first, folder.last}, path); };
  folder.write({{{"id", Tensor::scalar(0.5)}}});
  check_error(ErrorCode::mismatch, {folder.last, "float64", "int32"}, merge_last);
  folder.write({}, {.metadata = {{"k", "w"}}});
  check_error(ErrorCode::mismatch, {folder.last, R"(metadata "k")"}, merge_last);
  folder.write({{{"id", Tensor::scalar(2)}}});
  const fs::path shard = inspect(folder.last).shards[0];
  write_file(shard, read_file(shard).replace(64, 1, "x"));
  check_error(ErrorCode::corrupt, {shard, "row 0", "checksum"}, merge_last);
  CHECK_FALSE(fs::exists(path));
}

TEST_CASE_METHOD(Destination, "repair rebuilds a lost or damaged manifest") {
  write_ids(path, 0, 10);
  const Files before = files_in(path);
  check_refused(ErrorCode::already_exists, "nothing to rebuild", [&] { repair(path); });
  fs::remove(path / "manifest.pb");
  if (GENERATE(false, true)) write_file(path / "manifest.pb", before.at("manifest.pb").substr(0, 70));
  check_error(ErrorCode::corrupt, {"stoker repair"}, [&] { Dataset::open(path); });
  repair(path);
  CHECK((files_in(path) == before));
}

TEST_CASE_METHOD(Destination, "repair refuses a gap or a damaged shard, and merge saves the other shards") {
  write_ids(path, 0, 10);
  const std::vector<fs::path> shards = inspect(path).shards;
  fs::remove(path / "manifest.pb");
  write_file(shards[1], read_file(shards[1]).replace(64, 1, "x"));
  check_refused(ErrorCode::corrupt, "rows 4-7", [&] { repair(path); });
  fs::remove(shards[1]);
  check_refused(ErrorCode::corrupt, "expected shard number 1", [&] { repair(path); });
  merge(std::vector{shards[0], shards[2]}, folder.path / "saved");
  CHECK(ids_in(folder.path / "saved") == Rows{0, 1, 2, 3, 8, 9});
}

TEST_CASE_METHOD(Destination, "arrays give the files that their rows would, and are the caller's again on return") {
  const int threads = GENERATE(1, 3);
  const std::int64_t lone_rows = GENERATE(0, 3);
  const std::int64_t block = GENERATE(4, 19, 40);
  const std::int64_t end = lone_rows + 2 * block;
  write_ids(folder.path / "by rows", 0, end);

  Writer writer(path, {.shard_size = 64, .threads = threads});
  append_ids(writer, 0, lone_rows);
  const Tensor ids = Tensor::of(counting(lone_rows, lone_rows + block));
  writer.append_columns({{"id", Column::stacked(ids)}});
  for (std::int64_t& id : ids.mutable_values<std::int64_t>()) id += block;
  writer.commit({{"id", Column::stacked(ids)}});
  CHECK((files_in(path) == files_in(folder.path / "by rows")));
}

TEST_CASE_METHOD(Destination, "an interrupted append has finished with the caller's arrays too") {
  struct Interrupted {};
  int polls = GENERATE(0, 1, 5, 20);
  {
    Writer writer(path, {.shard_size = 1 << 16, .threads = 3});
    const InterruptScope scope([&] {
      if (polls-- == 0) throw Interrupted();
    });
    // So large that freeing it unmaps it.
    CHECK_THROWS_AS(writer.append_columns({{"x", Column::stacked(Tensor::zeros(DType::uint8, {8192, 1024}))}}),
                    Interrupted);
  }
  CHECK_FALSE(fs::exists(path));
}

}  // namespace
}  // namespace stoker::testing
