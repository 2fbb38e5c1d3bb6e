#include <algorithm>
#include <fstream>
#include <set>

#include "lib/storage/verify.h"
#include "stoker/pack.h"
#include "tests/faults/specimen.h"
#include "tests/storage/files.h"

namespace stoker::testing {
namespace {

using RowSet = std::set<std::int64_t>;

class Specimen {
 public:
  Specimen() {
    write_specimen(path);
    shards = inspect(path).shards;
    whole = files_in(path);
    exported_ = exported().value();
  }

  // Reads through each interface, and checks that verify names `file` and just the rows that cannot be read.
  void check_damage(const fs::path& file) const {
    const std::vector<Damage> found = verify(path);
    REQUIRE(std::ranges::any_of(found, [&](const Damage& damage) { return damage.file == file; }));
    RowSet listed;
    for (const Damage& damage : found) {
      REQUIRE(damage.message.contains(file.extension() == ".pb" ? "manifest" : damage.file.string()));
      for (std::int64_t i = 0; i < damage.rows; ++i) listed.insert(damage.first_row + i);
    }
    if (file.filename() == "manifest.pb") {
      REQUIRE_THROWS_AS(Dataset::open(path), Error);
      return;
    }
    // Each opens the dataset anew, so that none gains from pages that another has checked.
    REQUIRE(unreadable_rows() == listed);
    REQUIRE(batches_are_right(Collate::views) == listed.empty());
    REQUIRE(batches_are_right(Collate::stack) == listed.empty());
    REQUIRE((exported() == (listed.empty() ? std::optional(exported_) : std::nullopt)));
    if (!listed.empty()) check_rescue(listed);
  }

  // Every `step`th byte, and all of those in the preamble.
  void flip_bits(std::size_t step) const {
    for (const auto& [name, bytes] : whole) {
      std::fstream file(path / name, std::ios::binary | std::ios::in | std::ios::out);
      for (std::size_t at = 0; at < bytes.size(); at += at < 64 ? 1 : step) {
        CAPTURE(name, at);
        const auto position = static_cast<std::streamoff>(at);
        file.seekp(position).put(static_cast<char>(bytes[at] ^ (1 << (at + at / 8) % 8))).flush();
        check_damage(path / name);
        file.seekp(position).put(bytes[at]).flush();
      }
    }
  }

  void cut_files(std::int64_t step) const {
    for (const auto& [name, bytes] : whole) {
      for (std::int64_t size = std::ssize(bytes) - 1; size >= 0; size -= std::clamp<std::int64_t>(size / 8, 1, step)) {
        CAPTURE(name, size);
        fs::resize_file(path / name, size);
        check_damage(path / name);
      }
      write_file(path / name, bytes);
    }
  }

  Folder folder;
  fs::path path = folder.path / "data";
  std::vector<fs::path> shards;
  Files whole;

 private:
  // Nothing after an error, which must leave no file.
  std::optional<std::string> exported() const {
    const fs::path file = folder.path / "rows.jsonl";
    fs::remove(file);
    try {
      export_dataset(Dataset::open(path), file);
    } catch (const Error&) {
      REQUIRE_FALSE(fs::exists(file));
      return std::nullopt;
    }
    return read_file(file);
  }

  // Once for each set of rows, since it is slow.
  void check_rescue(const RowSet& damaged) const {
    if (!rescued_.insert(damaged).second) return;
    pack({{path}}, folder.path / "saved", {.source = {.skip_damaged = true}, .writer = {.mode = Mode::overwrite}});
    std::vector<TensorMap> rest;
    for (std::int64_t row = 0; row < std::ssize(specimen_rows()); ++row) {
      if (!damaged.contains(row)) rest.push_back(specimen_rows()[row]);
    }
    REQUIRE(std::ranges::equal(Dataset::open(folder.path / "saved"), rest));
  }

  RowSet unreadable_rows() const {
    const Dataset dataset = Dataset::open(path);
    RowSet rows;
    for (std::int64_t row = 0; row < dataset.size(); ++row) {
      try {
        if (dataset[row] != specimen_rows()[row]) FAIL("row " << row << " is wrong");
      } catch (const Error&) {
        rows.insert(row);
      }
    }
    return rows;
  }

  // False if they end in an error.
  bool batches_are_right(Collate collate) const {
    Loader loader(Dataset::open(path), {.batch_size = 8,
                                        .shuffle = Shuffle::global,
                                        .collate = collate,
                                        .pad = {{"tokens", 0}},
                                        .fill = {{"flag", 0}},
                                        .threads = 1});
    try {
      for (const Batch& batch : loader) {
        for (std::size_t i = 0; i < batch.size(); ++i) {
          if (batch[i] != specimen_rows()[batch.indices()[i]]) FAIL("row " << batch.indices()[i] << " is wrong");
        }
      }
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  std::string exported_;
  mutable std::set<RowSet> rescued_;
};

TEST_CASE_METHOD(Specimen, "the specimen has every codec, and reads back") {
  std::set<std::string> encodings;
  for (const FieldInfo& info : inspect(path).fields) encodings.insert(info.encodings.begin(), info.encodings.end());
  CHECK(encodings == std::set<std::string>{"plain", "zstd", "zstd+dictionary", "zstd+planes"});
  CHECK(std::ranges::equal(Dataset::open(path), specimen_rows()));
  CHECK(verify(path).empty());
}

TEST_CASE_METHOD(Specimen, "a flipped bit gives the right rows or an error, and verify finds it") { flip_bits(67); }

TEST_CASE_METHOD(Specimen, "a bit flipped in each byte gives the right rows or an error", "[.slow]") { flip_bits(1); }

TEST_CASE_METHOD(Specimen, "a cut file gives the right rows or an error, and verify finds it") { cut_files(199); }

TEST_CASE_METHOD(Specimen, "a file cut at each length gives the right rows or an error", "[.slow]") { cut_files(1); }

TEST_CASE_METHOD(Specimen, "a removed, swapped or substituted shard is an error") {
  write_specimen(folder.path / "twin", 1);
  const std::vector<fs::path> twins = inspect(folder.path / "twin").shards;
  for (std::size_t i = 0; i < shards.size(); ++i) {
    CAPTURE(i);
    const std::string own = read_file(shards[i]);
    const std::string twin = read_file(twins[i]);
    REQUIRE(twin.size() == own.size());
    const std::size_t header = Shard(shards[i]).header().body_end + 8 * Shard(shards[i]).header().pages();
    // As an interrupted copy leaves it: the twin's pages and their checksums, inside this shard's header.
    const std::string hybrid = own.substr(0, 64) + twin.substr(64, header - 64) + own.substr(header);
    for (const std::string& bytes : {twin, hybrid, whole.at("manifest.pb"), std::string(own.size(), '\0')}) {
      write_file(shards[i], bytes);
      check_damage(shards[i]);
    }
    fs::remove(shards[i]);
    check_damage(shards[i]);
    fs::create_directory(shards[i]);
    check_damage(shards[i]);
    fs::remove(shards[i]);

    const fs::path& next = shards[(i + 1) % shards.size()];
    fs::rename(next, shards[i]);
    write_file(next, own);
    check_damage(shards[i]);
    check_damage(next);
    fs::rename(shards[i], next);
    write_file(shards[i], own);
  }
  fs::copy_file(folder.path / "twin/manifest.pb", path / "manifest.pb", fs::copy_options::overwrite_existing);
  check_damage(path / twins[0].filename());
}

TEST_CASE("verify goes on after the first damage, and lists the files and rows") {
  Folder folder;
  folder.write(std::vector<TensorMap>(96, {{"x", Tensor::zeros(DType::uint8, {2048})}}), {.shard_size = 32 * 2048});
  const std::vector<fs::path> shards = inspect(folder.last).shards;
  REQUIRE(shards.size() == 3);
  // The rows start at byte 4096, two to a page.
  write_file(shards[0], read_file(shards[0]).replace(3 * 4096, 1, "x").replace(9 * 4096, 1, "x"));
  fs::remove(shards[1]);
  write_file(shards[2], read_file(shards[2]).replace(16 * 4096, 1, "x"));
  const auto listing = [&] {
    std::vector<std::tuple<fs::path, std::int64_t, std::int64_t>> list;
    for (const Damage& damage : verify(folder.last)) list.emplace_back(damage.file, damage.first_row, damage.rows);
    return list;
  };
  using List = decltype(listing());
  CHECK(listing() == List{{shards[0], 4, 2}, {shards[0], 16, 2}, {shards[1], 32, 32}, {shards[2], 94, 2}});
  check_error(ErrorCode::corrupt, {shards[2], R"(field "x", row 95: checksum mismatch)"},
              [&] { Dataset::open(folder.last).copy_row(95); });

  write_file(folder.last / "manifest.pb", "damaged");
  CHECK(listing() ==
        List{{folder.last / "manifest.pb", 0, 0}, {shards[0], 4, 2}, {shards[0], 16, 2}, {shards[2], 30, 2}});
}

TEST_CASE_METHOD(Specimen, "verify survives pages that the kernel cannot read") {
  const Shard shard(shards[0]);
  fs::resize_file(shards[0], 0);  // Touching the mapping now raises SIGBUS, as a bad sector does.
  const std::vector<Damage> found = find_damage(shard, 0, true, Helpers(1));
  REQUIRE_FALSE(found.empty());
  CHECK(found.front().rows == 40);
}

}  // namespace
}  // namespace stoker::testing
