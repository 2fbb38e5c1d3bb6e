#include <catch2/generators/catch_generators.hpp>

#include "lib/storage/format.pb.h"
#include "lib/storage/manifest.h"
#include "lib/tensor/bits.h"
#include "lib/tensor/shared_bytes.h"
#include "stoker/limits.h"
#include "tests/faults/forgery.h"
#include "tests/faults/specimen.h"
#include "tests/storage/files.h"

namespace stoker::testing {
namespace {

// The specimen, with one shard and the manifest laid open.
struct Forger {
  Forger() {
    write_specimen(path);
    shards = inspect(path).shards;
    REQUIRE(manifest.ParseFromString(header_of(read_file(path / "manifest.pb"))));
    load_shard(0);
  }

  void load_shard(std::size_t ordinal) {
    const ShardParts parts = parts_of(read_file(shards[ordinal]));
    REQUIRE(header.ParseFromString(parts.header));
    body = parts.body;
  }

  format::Column& column(const std::string& name) {
    return *std::ranges::find(*header.mutable_columns(), name, [](const auto& c) { return c.field().name(); });
  }
  std::byte* at(const format::Extent& extent, std::uint64_t offset = 0) {
    return reinterpret_cast<std::byte*>(&body.at(extent.offset() + offset - kPreambleSize));
  }

  void write_shard() const { write_file(forged, seal_shard({header.SerializeAsString(), body})); }
  void write_manifest() const { write_file(path / "manifest.pb", seal_manifest(manifest.SerializeAsString())); }

  // The read must name the shard, the field and the row, and verify must list that row.
  void check_row_refused(const std::string& field, std::int64_t row, const std::string& cause) const {
    write_shard();
    check_error(ErrorCode::corrupt, {forged, '"' + field + "\", row " + std::to_string(row), cause},
                [&] { Dataset::open(forged).copy_row(row); });
    CHECK(std::ranges::any_of(verify(forged), [&](const Damage& damage) {
      return damage.field == field && damage.first_row <= row && row < damage.first_row + damage.rows;
    }));
    CHECK(read_every_way(forged) > 0);
  }

  Folder folder;
  fs::path path = folder.path / "data";
  fs::path forged = folder.path / "forged.shard";
  std::vector<fs::path> shards;
  format::Manifest manifest;
  format::Shard header;
  std::string body;
};

constexpr std::uint64_t kHuge = ~std::uint64_t{0} - 63;

TEST_CASE_METHOD(Forger, "a forgery that tells no lie is read without an error") {
  write_manifest();
  CHECK(read_every_way(path) == 0);
  for (std::size_t i = 0; i < shards.size(); ++i) {
    load_shard(i);
    write_shard();
    CHECK(read_every_way(forged) == 0);
  }
}

TEST_CASE_METHOD(Forger, "a shard whose header lies is refused") {
  const std::vector<std::function<void()>> lies{
      [&] { header.set_rows(0); },
      [&] { header.set_rows(41); },
      [&] { header.set_rows(std::uint64_t{1} << 63); },
      [&] { *header.add_columns() = column("id"); },
      [&] { column("id").mutable_data()->set_offset(kHuge); },
      [&] { column("id").mutable_data()->set_offset(0); },
      [&] { column("id").mutable_data()->set_offset(65); },
      [&] { column("id").mutable_data()->set_offset(header.body_end() - 64); },
      [&] { column("id").mutable_field()->add_shape(2); },
      [&] { column("id").mutable_field()->add_shape(-2); },
      [&] { column("id").mutable_field()->add_shape(kFree); },
      [&] { column("id").mutable_field()->set_optional(true); },
      [&] { column("id").mutable_field()->set_name("\xff"); },
      [&] { column("tokens").mutable_data()->set_size(kHuge); },
      [&] { column("tokens").mutable_index()->set_size(8); },
      [&] { column("tokens").set_index_width(2); },
      [&] { column("tokens").mutable_zstd()->set_planes(0); },
      [&] { column("tokens").mutable_zstd()->set_planes(8); },
      [&] { column("tokens").mutable_zstd()->set_frame_size(0); },
      [&] { column("tokens").mutable_zstd()->set_frame_size(6); },
      [&] { column("tokens").mutable_zstd()->set_frame_size(kHuge); },
      [&] { column("text").mutable_zstd()->mutable_dictionary()->set_size(1 << 20); },
  };
  for (std::size_t i = 0; i < lies.size(); ++i) {
    CAPTURE(i);
    load_shard(0);
    lies[i]();
    write_shard();
    check_error(ErrorCode::corrupt, {forged}, [&] { Dataset::open(forged); });
  }
}

TEST_CASE_METHOD(Forger, "an index that lies is refused at its row") {
  // Row 1's record starts at byte 8: twice its end, then its length or decoded size.
  const auto [field, offset, value] = GENERATE(table<std::string, int, std::uint32_t>({
      {"tokens", 8, 0xFFFFFFF0},
      {"tokens", 8, 1},  // Absent, though the field is not optional.
      {"tokens", 12, 0xFFFFFFFF},
      {"text", 8, 0},
      {"text", 12, 0xFFFFFFFF},
      {"words", 12, 1000},
  }));
  store(at(column(field).index(), offset), value);
  check_row_refused(field, 1, "the index does not fit the data");
}

TEST_CASE_METHOD(Forger, "a damaged frame or dictionary names the shard, field and row") {
  SECTION("not a frame") {
    store<std::uint32_t>(at(column("text").data()), 0);
    check_row_refused("text", 0, "zstd frame is malformed");
  }
  SECTION("a frame that holds more or less than the index says") {
    store<std::uint32_t>(at(column("text").index(), 4), GENERATE(100, 60'000));
    check_row_refused("text", 0, "zstd frame");
  }
  SECTION("a frame that claims a terabyte") {
    store<std::uint8_t>(at(column("text").data(), 4), 0xE0);  // One segment, whose size follows in eight bytes.
    store(at(column("text").data(), 5), std::uint64_t{1} << 40);
    check_row_refused("text", 0, "zstd frame");
  }
  SECTION("a frame outside its value") {
    load_shard(1);
    store(at(column("long").data()), kHuge);
    check_row_refused("long", 1, "outside its value");
  }
  SECTION("the dictionary") {
    std::fill_n(at(column("text").zstd().dictionary(), 8), 64, std::byte{0xFF});
    check_row_refused("text", 3, "dictionary is malformed");
  }
}

TEST_CASE_METHOD(Forger, "a manifest that lies is refused") {
  const auto field = [&](const std::string& name) {
    return std::ranges::find(*manifest.mutable_fields(), name, [](const auto& f) { return f.field().name(); })
        ->mutable_field();
  };
  const std::vector<std::function<void()>> lies{
      [&] { manifest.mutable_shards(0)->set_rows(kHuge); },
      [&] { manifest.mutable_shards(0)->set_file_size(1); },
      [&] { manifest.mutable_shards(0)->set_id_high(1); },
      [&] { manifest.mutable_shards(2)->set_rows(1000), manifest.mutable_commits(2)->set_rows(1043); },
      [&] { manifest.mutable_commits(0)->set_rows(44); },
      [&] { manifest.mutable_commits(0)->mutable_digests()->Resize(100, 0); },
      [&] { manifest.clear_commits(); },
      [&] { field("id")->set_name("tokens"); },
      [&] { field("id")->set_name("other"); },
      [&] { field("id")->set_dtype(static_cast<int>(DType::complex128)); },
      [&] { field("noise")->set_shape(0, 400); },
      [&] { field("tokens")->set_shape(0, 1000); },
      [&] { field("tokens")->add_shape(kFree); },
      [&] { field("flag")->set_optional(false); },
  };
  const format::Manifest truth = manifest;
  for (std::size_t i = 0; i < lies.size(); ++i) {
    CAPTURE(i);
    manifest = truth;
    lies[i]();
    write_manifest();
    check_error(ErrorCode::corrupt, {path}, [&] { Dataset::open(path).columns(0, 46); });
    CHECK(read_every_way(path) > 0);
  }
}

TEST_CASE_METHOD(Forger, "a journal cannot lead a writer to delete anything but unused shards") {
  write_file(folder.path / "00000-0123456789abcdef.shard", "outside");
  write_file(path / "notes.txt", "inside");
  const Files before = files_in(path);
  std::string journal;
  for (const std::string verb : {"adds ", "replaces "}) {
    for (const fs::path& name :
         {fs::path("../00000-0123456789abcdef.shard"), folder.path / "00000-0123456789abcdef.shard",
          fs::path("notes.txt"), fs::path("manifest.pb"), shards[0].filename()}) {
      journal += verb + name.string() + "\n";
    }
  }
  write_file(path / "stoker.journal", journal);
  Writer(path, {.mode = Mode::append}).commit();
  CHECK((files_in(path) == before));
  CHECK(read_file(folder.path / "00000-0123456789abcdef.shard") == "outside");
}

TEST_CASE_METHOD(Forger, "what this release lacks is refused by name, and never written to") {
  std::string name;
  SECTION("a feature") {
    manifest.add_required_features(name = "row-deletion");
    header.add_required_features(name);
    write_manifest();
    write_shard();
  }
  SECTION("a dtype") {
    name = "dtype number 99";
    manifest.mutable_fields(0)->mutable_field()->set_dtype(99);
    column("id").mutable_field()->set_dtype(99);
    write_manifest();
    write_shard();
  }
  SECTION("a version") {
    name = "format version 2";
    write_shard();
    for (const fs::path& file : {forged, path / "manifest.pb"}) {
      std::string bytes = read_file(file).replace(8, 1, "\2");
      store(reinterpret_cast<std::byte*>(&bytes[56]), hash64(bytes_of(bytes).first(56)));
      write_file(file, bytes);
    }
  }
  const Files before = files_in(path);
  check_error(ErrorCode::unsupported, {forged, name, "Upgrade"}, [&] { Dataset::open(forged); });
  check_error(ErrorCode::unsupported, {path, name}, [&] { Dataset::open(path); });
  check_error(ErrorCode::unsupported, {path, name}, [&] { verify(path); });
  check_error(ErrorCode::unsupported, {path, name}, [&] { repair(path); });
  check_error(ErrorCode::unsupported, {path, name}, [&] { write_ids(path, 0, 1, Mode::overwrite); });
  CHECK((files_in(path) == before));
}

TEST_CASE_METHOD(Forger, "protobuf fields that this release does not know are skipped") {
  const std::string unknown = "\xA2\x06\x03new";  // Field 100, of three bytes.
  write_file(path / "manifest.pb", seal_manifest(manifest.SerializeAsString() + unknown));
  write_file(forged, seal_shard({header.SerializeAsString() + unknown, body}));
  CHECK(std::ranges::equal(Dataset::open(path), specimen_rows()));
  CHECK(Dataset::open(forged)[39] == specimen_rows()[39]);
}

TEST_CASE_METHOD(Forger, "random lies give rows or a stoker::Error, and nothing else") {
  std::mt19937_64 random(1);
  const auto mutated = [&](std::string bytes) {
    for (std::uint64_t i = random() % 3; i < 3; ++i) {
      char& byte = bytes[random() % bytes.size()];
      byte = static_cast<char>(random() % 2 == 0 ? random() : byte ^ (1 << random() % 8));
    }
    return bytes;
  };
  int refused = 0;
  for (int round = 0; round < 600; ++round) {
    CAPTURE(round);
    ShardParts parts = parts_of(read_file(shards[round % 3]));
    std::string& part = round % 2 == 0 ? parts.header : parts.body;
    part = mutated(part);
    write_file(forged, seal_shard(parts));
    refused += read_every_way(forged) > 0 ? 1 : 0;
    write_file(path / "manifest.pb", seal_manifest(mutated(manifest.SerializeAsString())));
    refused += read_every_way(path) > 0 ? 1 : 0;
  }
  // Both outcomes are common, or the lies would be too mild or too wild to reach far.
  CHECK(refused > 200);
  CHECK(refused < 1100);
}

}  // namespace
}  // namespace stoker::testing
