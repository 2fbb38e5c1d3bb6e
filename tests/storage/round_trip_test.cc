#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <catch2/generators/catch_generators.hpp>
#include <cstring>
#include <locale>

#include "lib/storage/shard.h"
#include "tests/storage/files.h"

namespace stoker::testing {
namespace {

void check_rows(const Dataset& dataset, const std::vector<TensorMap>& rows) {
  REQUIRE(dataset.size() == std::ssize(rows));
  const Columns columns = dataset.columns(0, dataset.size());
  for (std::int64_t i = 0; i < dataset.size(); ++i) {
    CAPTURE(i);
    REQUIRE(dataset[i] == rows[i]);
    const std::vector<Tensor> copies = dataset.copy_row(i);
    for (std::size_t field = 0; field < columns.size(); ++field) {
      const auto& [name, column] = columns[field];
      const Tensor expected = rows[i].contains(name) ? rows[i][name] : Tensor();
      REQUIRE(copies[field] == expected);
      REQUIRE(column[i] == expected);
    }
  }
}

// Random for its first few bytes, so that it compresses.
Tensor repetitive_tensor(DType dtype, const Shape& shape, std::mt19937_64& random) {
  Tensor tensor = random_tensor(dtype, shape, random);
  if (!is_text(dtype) && tensor.bytes().size() > 8) std::ranges::fill(tensor.mutable_bytes().subspan(8), std::byte{1});
  return tensor;
}

// Token ids as in text: a few are common, and none needs the high bytes.
Tensor token_ids(std::int64_t count, std::mt19937_64& random) {
  std::vector<std::int32_t> ids(count);
  for (std::int32_t& id : ids) id = static_cast<std::int32_t>(random() % (std::uint64_t{2} << random() % 15));
  return Tensor::of(ids);
}

// Short texts that resemble each other, and not themselves.
Tensor record(std::mt19937_64& random) {
  return Tensor::of_text(R"({"source": "archive/of/public/letters", "language": "Icelandic", "quality": )" +
                         std::to_string(random() % 1000) + R"(, "checked_by": "heuristic"})");
}

std::vector<TensorMap> mixed_rows(int count) {
  std::mt19937_64 random(1);
  std::vector<TensorMap> rows;
  for (int i = 0; i < count; ++i) {
    rows.push_back({{"label", Tensor::scalar<std::int64_t>(i % 10)},
                    {"noise", random_tensor(DType::uint8, {100}, random)},
                    {"record", record(random)},
                    {"tokens", token_ids(100 + i % 300, random)}});
    if (i % 700 == 3) rows.back().put("rare", token_ids(50'000, random));
  }
  return rows;
}

std::map<std::string, std::vector<std::string>> encodings_of(const fs::path& path) {
  std::map<std::string, std::vector<std::string>> encodings;
  for (const FieldInfo& info : inspect(path).fields) encodings[info.field.name] = info.encodings;
  return encodings;
}

TEST_CASE("every dtype round-trips in every kind of field") {
  const Codec codec = GENERATE(Codec::none, Codec::zstd);
  Folder folder;
  std::mt19937_64 random(2);
  std::vector<TensorMap> rows(12);
  for (const DTypeInfo& info : all_dtypes()) {
    for (std::int64_t i = 0; i < std::ssize(rows); ++i) {
      const auto put = [&](const std::string& kind, const Shape& shape) {
        rows[i].put(kind + "." + std::string(info.name), repetitive_tensor(info.dtype, shape, random));
      };
      put("scalar", {});
      put("fixed", {15, 11});
      put("empty", {2, 0});
      put("ragged", {i % 4 * 101});
      put("jagged", {i % 3 * 9, 3, i + 1});
      put("deep", {1, 2, 1, 1, i % 2 + 1, 1, 1, 3});
      if (i % 3 == 1) put("optional", {201});
      if (i > 8) put("late", {i});
      if (i < 2) put("early", {});
    }
  }
  const Dataset dataset = folder.write(rows, {.shard_size = 150'000, .compress = codec});
  CHECK(inspect(folder.last).shards.size() > 2);
  check_rows(dataset, rows);
  check_rows(Dataset::open(folder.last, {.checksums = false}), rows);
  CHECK(verify(folder.last).empty());

  const auto encodings = encodings_of(folder.last);
  for (const DTypeInfo& info : all_dtypes()) {
    const std::string name(info.name);
    const auto type_of = [&](const std::string& kind) { return dataset.schema().at(kind + "." + name).type(); };
    CHECK(type_of("scalar") == name);
    CHECK(type_of("empty") == name + "[2,0]");
    CHECK(type_of("jagged") == name + "[?,3,?]");
    CHECK(type_of("optional") == "optional " + name + "[201]");
    CHECK(type_of("late") == "optional " + name + "[?]");
    CHECK(type_of("early") == "optional " + name);
    CHECK(encodings.at("fixed." + name).front().starts_with(codec == Codec::zstd ? "zstd" : "plain"));
  }
}

TEST_CASE("rows of random layout round-trip however they are handed over") {
  std::mt19937_64 random(GENERATE(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12));
  std::vector<TensorMap> rows(random() % 40 + 1);
  for (int field = 0; field < 6; ++field) {
    const DType dtype = all_dtypes()[random() % all_dtypes().size()].dtype;
    std::vector<std::int64_t> dims(random() % 3, 7);
    bool present = true;
    for (TensorMap& row : rows) {
      if (!dims.empty() && random() % 6 == 0) dims[random() % dims.size()] = static_cast<std::int64_t>(random() % 20);
      if (random() % 12 == 0) present = !present;
      if (present) row.put(std::to_string(field), repetitive_tensor(dtype, Shape(dims), random));
    }
  }
  Folder folder;
  const Dataset by_row = folder.write(rows, {.shard_size = random() % 8000 + 500, .compress = Codec::zstd});
  check_rows(by_row, rows);

  const fs::path path = folder.path / "blocks";
  for (std::int64_t first = 0, count = 0; first < by_row.size(); first += count) {
    count = std::min(static_cast<std::int64_t>(random() % 25), by_row.size() - first);
    Writer writer(path, {.mode = Mode::append, .shard_size = random() % 8000 + 500});
    writer.append_columns(by_row.columns(first, count));
    writer.commit();
  }
  check_rows(Dataset::open(path), rows);
  CHECK(Dataset::open(path).fingerprint() == by_row.fingerprint());
}

TEST_CASE("a TensorExampleVector round-trips through shards") {
  std::mt19937_64 random(3);
  TensorExampleVector images;
  TensorExampleVector labels;
  for (int i = 0; i < 30; ++i) {
    images.push_back(random_tensor(DType::bfloat16, {i % 4, 5}, random));
    labels.push_back(i % 7 == 0 ? Tensor() : Tensor::scalar(i));
  }
  const Folder folder;
  Writer writer(folder.path, {.shard_size = 200});
  writer.append_examples({{"image", images}, {"label", labels}});
  writer.commit();

  const Dataset dataset = Dataset::open(folder.path);
  CHECK(inspect(folder.path).shards.size() > 3);
  CHECK(dataset.field("image") == images);
  CHECK(dataset.field("label") == labels);
}

TEST_CASE("TensorProto maps whose keys and shapes vary by row round-trip through shards") {
  const ProtoEncoding encoding = GENERATE(ProtoEncoding::raw, ProtoEncoding::typed);
  std::mt19937_64 random(4);
  std::vector<TensorProtoMap> protos;
  std::vector<TensorMap> rows;
  for (int i = 0; i < 25; ++i) {
    TensorMap row;
    if (i % 2 == 0) row.put("weight", random_tensor(DType::float16, {i, 3}, random));
    if (i % 3 == 0) row.put("words", random_tensor(DType::string, {2, i % 5}, random));
    if (i > 10) row.put("step" + std::to_string(i % 4), random_tensor(DType::uint32, {}, random));
    protos.push_back(to_tensor_protos(row, encoding));
    rows.push_back(from_tensor_protos(protos.back()));
  }
  Folder folder;
  const Dataset dataset = folder.write(rows, {.shard_size = 400});
  CHECK(inspect(folder.last).shards.size() > 3);
  for (int i = 0; i < 25; ++i) CHECK(to_tensor_protos(dataset[i], encoding) == protos[i]);
}

TEST_CASE("metadata round-trips, and an append keeps it") {
  const Folder folder;
  const std::string binary("\0\xff\n", 3);
  Writer first(folder.path, {.metadata = {{"licence", "MIT"}, {"state", "draft"}}});
  append_ids(first, 0, 1);
  first.set_field_metadata("id", binary, binary);
  first.commit();
  Writer second(folder.path, {.mode = Mode::append});
  second.set_metadata("state", binary);
  second.commit();

  const Dataset dataset = Dataset::open(folder.path);
  CHECK(dataset.metadata() == Metadata{{"licence", "MIT"}, {"state", binary}});
  CHECK(dataset.schema().at("id").metadata == Metadata{{binary, binary}});
}

TEST_CASE("a row larger than a shard gets one to itself") {
  std::mt19937_64 random(5);
  std::vector<TensorMap> rows;
  for (const int size : {1, 2, 100'000, 3, 4}) rows.push_back({{"x", random_tensor(DType::uint8, {size}, random)}});
  Folder folder;
  check_rows(folder.write(rows, {.shard_size = 1000}), rows);
  const std::vector<fs::path> shards = inspect(folder.last).shards;
  REQUIRE(shards.size() == 3);
  check_rows(Dataset::open(shards[1]), {rows[2]});
}

TEST_CASE("append has finished with the caller's memory when it returns") {
  const Folder folder;
  const Tensor buffer = Tensor::zeros(DType::int64, {8});
  Writer writer(folder.path, {.shard_size = 128, .threads = 4});
  for (std::int64_t first = 0; first < 80; first += 8) {
    std::ranges::copy(counting(first, first + 8), buffer.mutable_values<std::int64_t>().begin());
    writer.append_columns({{"id", Column::stacked(buffer)}});
    std::ranges::fill(buffer.mutable_bytes(), std::byte{0xff});
  }
  writer.commit();
  CHECK(ids_in(folder.path) == counting(0, 80));
}

TEST_CASE("the same rows give the same bytes at any thread count") {
  const Codec codec = GENERATE(Codec::none, Codec::zstd);
  const std::uint64_t shard_size = GENERATE(400'000, 1 << 30);
  const std::vector<TensorMap> rows = mixed_rows(2500);
  Folder folder;
  folder.write(rows, {.shard_size = shard_size, .compress = codec, .threads = 1});
  const Files expected = files_in(folder.last);
  for (const int threads : {2, 8}) {
    folder.write(rows, {.shard_size = shard_size, .compress = codec, .threads = threads});
    CHECK((files_in(folder.last) == expected));
  }
}

TEST_CASE("the program's locale does not change a dataset") {
  struct Grouped : std::numpunct<char> {
    std::string do_grouping() const override { return "\1"; }
  };
  const Folder folder;
  write_ids(folder.path / "plain", 0, 50);
  const std::string fingerprint = inspect(folder.path / "plain").fingerprint;
  const std::locale before = std::locale::global(std::locale(std::locale(), new Grouped));
  CHECK_NOTHROW(write_ids(folder.path / "grouped", 0, 50));
  CHECK(inspect(folder.path / "plain").fingerprint == fingerprint);
  std::locale::global(before);
  CHECK((files_in(folder.path / "grouped") == files_in(folder.path / "plain")));
}

TEST_CASE("the fingerprint covers values, shapes, names and order, and not shards or codecs") {
  Folder folder;
  const std::vector<TensorMap> many = mixed_rows(200);
  CHECK(folder.write(many).fingerprint() ==
        folder.write(many, {.shard_size = 50'000, .compress = Codec::zstd}).fingerprint());

  const Tensor a = Tensor::of({1, 2}).reshape({1, 2});
  const Tensor b = Tensor::of({3, 4}).reshape({1, 2});
  const std::vector<std::vector<TensorMap>> variants{
      {{{"x", a}}, {{"x", b}}},
      {{{"x", b}}, {{"x", a}}},
      {{{"y", a}}, {{"y", b}}},
      {{{"x", a}}, {{"x", a}}},
      {{{"x", a}}, {{"x", b.reshape({2, 1})}}},
      {{{"x", a}}, {{"x", b}}, {}},
      {{{"x", a}}, {}, {{"x", b}}},
      {{{"x", Tensor(DType::uint32, {1, 2}, a.bytes())}}, {{"x", Tensor(DType::uint32, {1, 2}, b.bytes())}}},
  };
  std::set<std::string> fingerprints;
  for (const std::vector<TensorMap>& rows : variants) fingerprints.insert(folder.write(rows).fingerprint());
  CHECK(fingerprints.size() == variants.size());
}

TEST_CASE("the writer picks each field's codec by measuring it") {
  using Names = std::vector<std::string>;
  const std::vector<TensorMap> rows = mixed_rows(1000);
  Folder folder;
  check_rows(folder.write(rows, {.compress = Codec::zstd}), rows);
  auto encodings = encodings_of(folder.last);
  CHECK(encodings["label"] == Names{"plain"});
  CHECK(encodings["noise"] == Names{"plain"});
  CHECK(encodings["record"] == Names{"zstd+dictionary"});
  CHECK(encodings["rare"] == Names{"zstd+planes"});
  CHECK(encodings["tokens"].at(0).starts_with("zstd+planes"));
  for (const FieldInfo& info : inspect(folder.last).fields) {
    if (info.encodings != Names{"plain"}) CHECK(info.stored_bytes < info.bytes * 9 / 10);
  }

  folder.write(rows, {.compress = Codec::zstd, .compress_fields = {{"tokens", Codec::none}}});
  CHECK(encodings_of(folder.last)["tokens"] == Names{"plain"});
  folder.write(rows, {.compress_fields = {{"record", Compression::parse("zstd:9")}}});
  encodings = encodings_of(folder.last);
  CHECK(encodings["tokens"] == Names{"plain"});
  CHECK(encodings["record"] == Names{"zstd+dictionary"});
}

TEST_CASE("a field stays plain unless compression saves a tenth") {
  const auto [zeros, encoding] = GENERATE(std::pair(500, "plain"), std::pair(1500, "zstd"));
  std::mt19937_64 random(6);
  std::vector<TensorMap> rows;
  for (int i = 0; i < 20; ++i) {
    rows.push_back({{"x", random_tensor(DType::uint8, {10'000}, random)}});
    std::ranges::fill(rows.back()["x"].mutable_bytes().first(zeros), std::byte{0});
  }
  Folder folder;
  folder.write(rows, {.compress = Codec::zstd});
  CHECK(encodings_of(folder.last)["x"].at(0) == encoding);
}

TEST_CASE("long compressed rows round-trip, whole and in slices") {
  std::mt19937_64 random(7);
  std::vector<TensorMap> rows;
  std::vector<std::int32_t> joined;
  // Frames hold 16,384 of these. The last row has frames that zstd cannot shrink.
  for (const int length : {16'383, 16'384, 0, 16'385, 32'768, 1, 70'001, 40'000}) {
    const Tensor tokens = length == 40'000 ? random_tensor(DType::int32, {length}, random) : token_ids(length, random);
    rows.push_back({{"tokens", tokens}});
    std::ranges::copy(tokens.values<std::int32_t>(), std::back_inserter(joined));
  }
  Folder folder;
  const Dataset dataset = folder.write(rows, {.compress = Codec::zstd});
  REQUIRE(encodings_of(folder.last)["tokens"].at(0) == "zstd+planes");
  check_rows(dataset, rows);
  const Dataset windows = dataset.windows("tokens", 20'000, 4999);
  for (std::int64_t i = 0; i < windows.size(); ++i) {
    CHECK(windows[i]["tokens"] == Tensor::of(std::span(joined).subspan(i * 4999, 20'000)));
  }
}

TEST_CASE("reading some fields reads only their bytes") {
  const Codec codec = GENERATE(Codec::none, Codec::zstd);
  std::mt19937_64 random(8);
  std::vector<TensorMap> rows;
  rows.reserve(500);
  for (int i = 0; i < 500; ++i) {
    rows.push_back({{"a", token_ids(1000, random)}, {"b", token_ids(500 + i, random)}, {"c", token_ids(1000, random)}});
  }
  Folder folder;
  folder.write(rows, {.compress = codec});
  const Shard shard(inspect(folder.last).shards.at(0));
  // The pages that lie wholly in a field's data, and are in memory.
  const auto cached_pages = [&](std::size_t field) {
    const Extent data = shard.header().columns[field].data;
    const std::uint64_t page = getpagesize();
    std::vector<unsigned char> cached(shard.bytes().size() / page + 1);
    REQUIRE(mincore(const_cast<std::byte*>(shard.bytes().data()), shard.bytes().size(), cached.data()) == 0);
    // Mapping the header brought in its neighbours.
    const std::uint64_t end = std::min(data.end(), shard.header().body_end - (64 << 10));
    return std::count_if(&cached[data.offset / page + 1], &cached[end / page], [](auto flags) { return flags & 1; });
  };
  madvise(const_cast<std::byte*>(shard.bytes().data()), shard.bytes().size(), MADV_DONTNEED);
  evict(folder.last);
  if (cached_pages(1) > 0) SKIP("this file system keeps its files in memory");

  const Dataset dataset = Dataset::open(folder.last, {.fields = {"b"}});
  const Shuffle shuffle = GENERATE(Shuffle::none, Shuffle::global, Shuffle::block);
  epoch_of(dataset, {.batch_size = 16, .shuffle = shuffle, .collate = Collate::stack, .pad = {{"b", 0}}});
  dataset.columns(0, dataset.size());
  CHECK(cached_pages(0) == 0);
  CHECK(cached_pages(1) > 100);
  CHECK(cached_pages(2) == 0);
}

}  // namespace
}  // namespace stoker::testing
