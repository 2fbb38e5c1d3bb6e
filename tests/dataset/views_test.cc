#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <ranges>
#include <set>

#include "tests/support/fixtures.h"

namespace stoker::testing {
namespace {

using Tokens = std::vector<std::int32_t>;

Tokens values_of(const Tensor& tensor) { return {tensor.values<int>().begin(), tensor.values<int>().end()}; }

Rows ids_of(const Dataset& data) {
  Rows ids;
  for (const TensorExample& example : data.field("id")) ids.push_back(example.data.item<std::int64_t>());
  return ids;
}

// A view, and the ids that it should hold.
struct Modelled {
  Dataset data;
  Rows ids;
};

Modelled random_view(const Modelled& of, const Modelled& other, std::mt19937_64& random) {
  const auto size = std::ssize(of.ids);
  const auto below = [&](std::int64_t bound) { return static_cast<std::int64_t>(random() % bound); };
  const auto picked = [&](const Dataset& view, const Rows& rows) {
    Modelled made{view, {}};
    for (const std::int64_t row : rows) made.ids.push_back(of.ids[row]);
    return made;
  };
  Rows rows;
  switch (size == 0 ? 0 : below(5)) {
    case 0:
      rows = of.ids;
      rows.append_range(other.ids);
      return {Dataset::concat({of.data, other.data}), rows};
    case 1:
      for (auto count = below(40); count > 0; --count) rows.push_back(below(size));
      return picked(of.data.take(rows), rows);
    case 2: {
      const std::int64_t step = (1 + below(3)) * (below(2) == 0 ? 1 : -1);
      for (std::int64_t row = below(size); row >= 0 && row < size; row += step) rows.push_back(row);
      return picked(of.data.take(Slice{rows[0], std::ssize(rows), step}), rows);
    }
    case 3: {
      std::vector<bool> mask;
      for (std::int64_t row = 0; row < size; ++row) {
        mask.push_back(below(3) > 0);
        if (mask.back()) rows.push_back(row);
      }
      return picked(of.data.take_where(mask), rows);
    }
    default:
      return {Dataset::zip({of.data.select({"tokens"}), of.data.select({"id"})}), of.ids};
  }
}

TEST_CASE("views compose, by row and through a loader") {
  Folder folder;
  std::vector<Modelled> views;
  for (const Codec codec : {Codec::none, Codec::zstd}) {
    Rows ids(200);
    std::ranges::iota(ids, 1000 * views.size());
    views.push_back({folder.numbered(200, ids[0], {.shard_size = 5000, .compress = codec}), ids});
  }
  std::mt19937_64 random(1);
  for (int i = 0; i < 150; ++i) {
    const Modelled view = random_view(views[random() % views.size()], views[random() % views.size()], random);
    REQUIRE(ids_of(view.data) == view.ids);
    const Collate collate = i % 2 == 0 ? Collate::views : Collate::stack;
    for (const Batch& batch : epoch_of(view.data, {.batch_size = 16, .shuffle = Shuffle::global, .collate = collate})) {
      for (std::size_t row = 0; row < batch.size(); ++row) {
        REQUIRE(batch[row]["tokens"] == tokens_of(view.ids[batch.indices()[row]]));
      }
    }
    if (view.ids.size() < 500) views.push_back(view);
  }
}

TEST_CASE("a join of unlike parts gives their values, whether a batch has few rows of each or many") {
  Folder folder;
  const Dataset ragged = folder.numbered(60, 0, {.shard_size = 2000});
  std::vector<TensorMap> rows(60);
  for (std::int64_t id = 0; id < 60; ++id) rows[id] = {{"tokens", tokens_of(7)}, {"id", Tensor::scalar(id)}};
  const Dataset fixed = folder.write(rows);
  for (std::size_t row = 0; row < 40; ++row) rows[row] = {{"id", rows[row]["id"]}};
  const Dataset optional = folder.write(rows, {.shard_size = 200});
  const Dataset windows = Dataset::zip({ragged.select({"id"}), ragged.windows("tokens", 5).take(Slice{0, 60})});

  for (const Dataset& last : {ragged.take(Slice{59, 30, -2}), windows}) {
    const std::vector parts{ragged, fixed, optional, last};
    std::vector<TensorMap> expected;
    for (const Dataset& part : parts) expected.append_range(part);
    for (const std::int64_t size : {3, 150}) {
      for (const Batch& batch : epoch_of(Dataset::concat(parts), {.batch_size = size, .shuffle = Shuffle::global})) {
        for (std::size_t row = 0; row < batch.size(); ++row) {
          const TensorMap& own = expected[batch.indices()[row]];
          REQUIRE(batch[row].size() == own.size());
          for (const auto& [name, value] : own) REQUIRE(batch[row][name] == value);
        }
      }
    }
  }
}

TEST_CASE("a split deals every row to one part, by its seed") {
  Folder folder;
  const Dataset data = folder.numbered(101);
  const std::vector<Dataset> parts = data.split({0.8, 0.1, 0.1}, 3);
  CHECK(parts[0].size() == 81);
  CHECK(ids_of(parts[1]) == Rows{27, 49, 52, 60, 65, 70, 77, 78, 93, 98});
  Rows all = ids_of(Dataset::concat(parts));
  std::ranges::sort(all);
  CHECK(all == ids_of(data));
  CHECK(ids_of(data.split({0.8, 0.1, 0.1}, 4)[1]) != ids_of(parts[1]));
}

TEST_CASE("windows run across documents") {
  Folder folder;
  for (const Codec codec : {Codec::none, Codec::zstd}) {
    const Dataset data = folder.numbered(200, 0, {.shard_size = 5000, .compress = codec});
    Tokens joined;
    for (int id = 0; id < 200; ++id) std::ranges::copy(values_of(tokens_of(id)), std::back_inserter(joined));
    for (const auto& [length, stride] : {std::pair{1, 7}, {8, 8}, {65, 64}, {10, 50}, {100'000, 1}}) {
      const Dataset windows = data.windows("tokens", length, stride);
      std::int64_t row = 0;
      for (auto at = 0; at + length <= std::ssize(joined); at += stride) {
        REQUIRE(values_of(windows[row++]["tokens"]) == Tokens(&joined[at], &joined[at] + length));
      }
      CHECK(windows.size() == row);
      for (const Batch& batch : epoch_of(windows, {.batch_size = 9, .shuffle = Shuffle::global})) {
        REQUIRE(batch.tensor("tokens")[0] == windows[batch.indices()[0]]["tokens"]);
      }
    }
  }
}

TEST_CASE("packing keeps every token, and splits only a document that is too long") {
  Folder folder;
  const Dataset data = folder.numbered(200, 0, {.shard_size = 5000});
  for (const int length : {1, 10, 64}) {
    std::multiset<Tokens> expected;
    for (int id = 0; id < 200; ++id) {
      const Tensor tokens = tokens_of(id);
      for (std::int64_t at = 0; at < tokens.size(); at += length) {
        expected.insert(values_of(tokens.slice(at, std::min<std::int64_t>(length, tokens.size() - at))));
      }
    }
    std::multiset<Tokens> found;
    for (const TensorMap& row : data.packed("tokens", length, -7)) {
      const Tokens tokens = values_of(row["tokens"]);
      const Tokens segments = values_of(row["segment_ids"]);
      const Tokens positions = values_of(row["position_ids"]);
      int at = 0;
      for (int segment = 1; at < length && segments[at] == segment; ++segment) {
        Tokens document;
        for (; at < length && segments[at] == segment; ++at) {
          REQUIRE(positions[at] == std::ssize(document));
          document.push_back(tokens[at]);
        }
        found.insert(document);
      }
      for (; at < length; ++at) REQUIRE(Tokens{tokens[at], segments[at], positions[at]} == Tokens{-7, 0, 0});
    }
    CHECK(found == expected);
  }
}

TEST_CASE("packing fills 99% of the slots on a realistic spread of lengths") {
  std::mt19937_64 random(1);
  std::lognormal_distribution<double> length(std::log(400), 1.1);
  Rows offsets{0};
  while (offsets.size() <= 5000) offsets.push_back(offsets.back() + 1 + std::llround(length(random)));
  const Folder folder;
  Writer writer(folder.path);
  writer.append_columns({{"tokens", Column::ragged(Tensor::zeros(DType::uint8, {offsets.back()}), offsets)}});
  writer.commit();
  CHECK(offsets.back() >= 0.99 * 2048 * Dataset::open(folder.path).packed("tokens", 2048).size());
}

TEST_CASE("a fingerprint follows the values and their order, and not how they are stored") {
  Folder folder;
  const Dataset data = folder.numbered(60);
  CHECK(folder.numbered(60, 0, {.shard_size = 300, .compress = Codec::zstd}).fingerprint() == data.fingerprint());
  CHECK(Dataset::concat({folder.numbered(25), folder.numbered(35, 25)}).fingerprint() == data.fingerprint());
  std::set<std::string> distinct;
  const std::vector others{data,
                           folder.numbered(60, 1),
                           data.select({"id"}),
                           data.take(Slice{59, 60, -1}),
                           data.take(Rows{1, 2}),
                           data.take(Rows{2, 1}),
                           data.windows("tokens", 4),
                           data.windows("tokens", 4, 3),
                           data.packed("tokens", 32),
                           data.packed("tokens", 32, 1)};
  for (const Dataset& other : others) distinct.insert(other.fingerprint());
  CHECK(distinct.size() == others.size());
}

TEST_CASE("a view that makes no sense is refused when it is made") {
  Folder folder;
  const Dataset data = folder.numbered(10);
  const Dataset floats = folder.write({{{"id", Tensor::scalar(1.F)}, {"tokens", tokens_of(0)}}});
  check_error(ErrorCode::out_of_range, {"10"}, [&] { data.take(Rows{0, 10}); });
  check_error(ErrorCode::out_of_range, {"12"}, [&] { data.take(Slice{0, 5, 3}); });
  check_error(ErrorCode::mismatch, {"mask"}, [&] { data.take_where({true}); });
  check_error(ErrorCode::invalid_argument, {"add up to 1"}, [&] { data.split({0.5, 0.4}); });
  check_error(ErrorCode::mismatch, {"float32", "int64"}, [&] { Dataset::concat({data, floats}); });
  check_error(ErrorCode::mismatch, {"10"}, [&] { Dataset::zip({data.select({"id"}), floats.select({"tokens"})}); });
  CHECK_THROWS_WITH(Dataset::zip({data, data}), ContainsSubstring("\"id\""));
  check_error(ErrorCode::mismatch, {"\"id\""}, [&] { data.windows("id", 4); });
  check_error(ErrorCode::invalid_argument, {"length"}, [&] { data.packed("tokens", 0); });
  check_error(ErrorCode::invalid_argument, {"pad", "0.5"}, [&] { data.packed("tokens", 8, 0.5); });
}

TEST_CASE("every view of an empty dataset is empty") {
  Folder folder;
  const Dataset data = folder.numbered(0);
  for (const Dataset& view : {data, data.take(Rows{}), data.split({0.5, 0.5})[1], Dataset::concat({data, data}),
                              data.windows("tokens", 4), data.packed("tokens", 4)}) {
    CHECK(view.empty());
    for (const Shuffle shuffle : {Shuffle::none, Shuffle::global, Shuffle::block}) {
      CHECK(epoch_of(view, {.shuffle = shuffle}).empty());
    }
  }
}

TEST_CASE("random stacks of views agree with a list, before their pages are checked and after") {
  struct Modelled {
    Dataset view;
    Rows ids;
  };
  std::mt19937_64 random(1);
  const auto below = [&](std::int64_t bound) { return static_cast<std::int64_t>(random() % bound); };
  const auto derived = [&](const Modelled& from, const Modelled& other) {
    const std::int64_t size = from.view.size();
    Modelled made{Dataset::concat({from.view, other.view}), from.ids};
    made.ids.append_range(other.ids);
    const std::int64_t kind = below(4);
    if (kind == 0 || size == 0) return made;
    if (kind == 1) return Modelled{from.view.select({"id"}), from.ids};
    const std::int64_t first = below(size);
    const std::int64_t step = std::array{1, 1, -1, 3, -700}[below(5)];
    Rows rows(below((step > 0 ? size - 1 - first : -first) / step + 2));
    for (std::int64_t i = 0; i < std::ssize(rows); ++i) rows[i] = kind == 2 ? first + i * step : below(size);
    made = {kind == 2 ? from.view.take(Slice{first, std::ssize(rows), step}) : from.view.take(rows), {}};
    for (const std::int64_t row : rows) made.ids.push_back(from.ids[row]);
    return made;
  };

  Folder folder;
  const Dataset stored = folder.numbered(3000, 0, {.shard_size = 20'000}).select({"id"});
  std::vector<Modelled> all{{stored, Rows(3000)}};
  std::iota(all[0].ids.begin(), all[0].ids.end(), 0);
  for (int i = 0; i < 80; ++i) all.push_back(derived(all[below(std::ssize(all))], all[below(std::ssize(all))]));
  std::ranges::reverse(all);
  for (const LoaderOptions& options : {LoaderOptions{.batch_size = 70, .collate = Collate::stack},
                                       {.batch_size = 500, .shuffle = Shuffle::global, .collate = Collate::stack},
                                       {.batch_size = 500, .shuffle = Shuffle::global}}) {
    for (const auto& [view, ids] : all) {
      for (const Batch& batch : epoch_of(view, options)) {
        Rows expected;
        for (const std::int64_t row : batch.indices()) expected.push_back(ids[row]);
        REQUIRE(batch.tensor("id") == Tensor::of(expected));
      }
      REQUIRE(std::ranges::equal(view.columns(0, view.size())[0].second.bytes(), std::as_bytes(std::span(ids))));
    }
  }
}

TEST_CASE("long lists side by side stack the right values, of any size and in any order") {
  constexpr std::int64_t kRows = 9000;
  std::mt19937_64 random(1);
  Folder folder;
  Columns columns;
  for (const std::int64_t size : {0, 1, 2, 3, 4, 8, 16, 32, 64, 65, 512, 700, 784, 800, 2100})
    columns.emplace_back(std::to_string(size), Column::stacked(random_tensor(DType::uint8, {kRows, size}, random)));
  columns.emplace_back("nibbles", Column::stacked(random_tensor(DType::int4, {kRows, 6}, random)));
  Writer(folder.path / "data", {.shard_size = 1 << 20}).commit(columns);
  const Dataset stored = Dataset::open(folder.path / "data");
  const Dataset repeated = Dataset::concat(std::vector(20, stored));

  // Neighbours that are close, and ones that are not. Pairs of fields take the lists in turn.
  std::array<Rows, 3> lists{Rows(kRows), Rows(kRows), Rows(kRows)};
  for (std::int64_t i = 0; i < kRows; ++i) {
    lists[0][i] = 10 * i + i % 7;
    lists[1][i] = static_cast<std::int64_t>(random() % repeated.size());
    lists[2][i] = i;
  }
  const std::array views{repeated.take(lists[0]), repeated.take(lists[1]), stored};
  std::vector<Dataset> fields;
  for (const auto& [name, column] : columns) fields.push_back(views[fields.size() / 2 % 3].select({name}));

  // The first pass checks the pages, and the others need not.
  for (const Shuffle shuffle : {Shuffle::global, Shuffle::none, Shuffle::block, Shuffle::global}) {
    const LoaderOptions options{.batch_size = 333, .shuffle = shuffle, .collate = Collate::stack};
    for (const Batch& batch : epoch_of(Dataset::zip(fields), options)) {
      for (std::size_t f = 0; f < columns.size(); ++f) {
        Column expected;
        for (const std::int64_t row : batch.indices())
          expected.append(columns[f].second, lists[f / 2 % 3][row] % kRows, 1);
        REQUIRE(std::ranges::equal(batch.tensor(columns[f].first).bytes(), expected.bytes()));
      }
    }
  }
}

TEST_CASE("fields with different lists stack the right values under one join or list") {
  Folder folder;
  const Tensor numbers = Tensor::of(Rows(std::from_range, std::views::iota(0, 3000)));
  Writer(folder.path / "data", {.shard_size = 10'000})
      .commit(
          Columns{{"a", Column::stacked(numbers)}, {"b", Column::stacked(numbers)}, {"c", Column::stacked(numbers)}});
  const Dataset stored = Dataset::open(folder.path / "data");
  const std::vector halves = stored.split({0.5, 0.5});
  const Dataset zipped = Dataset::zip({halves[0].select({"a", "c"}), halves[1].select({"b"})}).select({"a", "b", "c"});
  const Dataset joined = Dataset::concat({zipped, stored.take(Rows{}), stored, zipped});
  for (const Dataset& view : {joined, zipped.split({0.7, 0.3})[0], joined.split({0.7, 0.3})[0]}) {
    for (int epoch = 0; epoch < 2; ++epoch) {
      for (const Batch& batch :
           epoch_of(view, {.batch_size = 100, .shuffle = Shuffle::global, .collate = Collate::stack})) {
        for (std::size_t i = 0; i < batch.size(); ++i) {
          for (const char* name : {"a", "b", "c"}) REQUIRE(batch[i][name] == view[batch.indices()[i]][name]);
        }
      }
    }
  }
}

TEST_CASE("a list of rows is kept exactly, however far apart they lie") {
  Folder folder;
  Dataset data = folder.numbered(1009).select({"id"});
  for (int level = 0; level < 3; ++level) data = Dataset::concat(std::vector(1000, data));
  for (const int bits : {16, 32}) {
    for (const std::int64_t distance : {(std::int64_t{1} << bits) - 6, (std::int64_t{1} << bits) - 5,
                                        (std::int64_t{1} << bits) - 1, std::int64_t{1} << bits}) {
      const Dataset taken = data.take(Rows{5 + distance, 5});
      CHECK(taken[0]["id"].item<std::int64_t>() == (5 + distance) % 1009);
      CHECK(taken[1]["id"].item<std::int64_t>() == 5);
    }
  }
}

TEST_CASE("a rising list of rows is kept exactly, at any density and with a gap of any width") {
  Folder folder;
  const Dataset data = Dataset::concat(std::vector(200, folder.numbered(1009).select({"id"})));
  const auto check = [&](const Rows& rows) {
    Rows ids = rows;
    for (std::int64_t& id : ids) id %= 1009;
    const Dataset taken = data.take(rows);
    REQUIRE(std::ranges::equal(taken.columns(0, taken.size())[0].second.bytes(), std::as_bytes(std::span(ids))));
  };
  std::mt19937_64 random(1);
  for (const int percent : {100, 90, 80, 60, 40, 25, 10}) {
    Rows rows;
    for (std::int64_t row = 7; rows.size() < 9001; ++row) {
      if (std::cmp_less(random() % 100, percent)) rows.push_back(row);
    }
    check(rows);
  }
  // Inside a word of bits, and between two.
  for (const std::int64_t before : {3, 32}) {
    for (const std::int64_t least_gap : {-1, 8140, 16330, 32720}) {
      for (std::int64_t gap = least_gap; gap < least_gap + 64; ++gap) {
        Rows rows(70);
        for (std::int64_t i = 0; i < std::ssize(rows); ++i) rows[i] = i < before ? i : i + gap;
        check(rows);
      }
    }
  }
}

TEST_CASE("windows over documents of one length are right across shards and gaps, in every epoch") {
  std::vector<TensorMap> rows;
  rows.reserve(40);
  for (std::int32_t i = 0; i < 40; ++i) rows.push_back({{"tokens", Tensor::of({3 * i, 3 * i + 1, 3 * i + 2})}});
  Folder folder;
  const Dataset data = folder.write(rows, {.shard_size = 160});
  for (const Slice slice : {Slice{0, 40}, Slice{39, 40, -1}, Slice{1, 20, 2}}) {
    Tokens stream;
    for (const TensorExample& document : data.take(slice).field("tokens")) {
      for (const std::int32_t token : document.data.values<std::int32_t>()) stream.push_back(token);
    }
    for (const std::int64_t length : {2, 7}) {
      for (const Batch& batch : epoch_of(data.take(slice).windows("tokens", length, 1), {.batch_size = 2})) {
        for (std::size_t i = 0; i < batch.size(); ++i)
          REQUIRE(batch[i]["tokens"] == Tensor::of(std::span(stream).subspan(batch.indices()[i], length)));
      }
    }
  }
}

}  // namespace
}  // namespace stoker::testing
