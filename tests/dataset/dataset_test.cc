#include <algorithm>
#include <iterator>
#include <ranges>

#include "tests/support/fixtures.h"

namespace stoker::testing {
namespace {

static_assert(std::ranges::random_access_range<Dataset> && std::ranges::sized_range<Dataset>);
static_assert(std::ranges::random_access_range<TensorExampleVector>);
static_assert(std::ranges::random_access_range<Batch>);
static_assert(std::ranges::input_range<Loader>);

std::int64_t id_of(const TensorMap& row) { return row["id"].item<std::int64_t>(); }

TEST_CASE("a dataset works with the standard algorithms") {
  Folder folder;
  const Dataset data = folder.numbered(100, 1000, {.shard_size = 500});
  CHECK(std::ranges::distance(data) == 100);
  CHECK(std::ranges::lower_bound(data, 1042, {}, id_of) - data.begin() == 42);
  CHECK(id_of(*std::make_reverse_iterator(data.end())) == 1099);
  CHECK(data.begin()[7]["tokens"] == tokens_of(1007));
}

TEST_CASE("each way to read a dataset gives the same values") {
  Folder folder;
  for (const Codec codec : {Codec::none, Codec::zstd}) {
    const Dataset data = folder.numbered(300, 0, {.shard_size = 6000, .compress = codec});
    const TensorExampleVector field = data.field("tokens");
    const Columns columns = data.columns(0, 300);
    const Rows lengths = data.lengths("tokens");
    for (int row = 0; row < 300; ++row) {
      const Tensor expected = tokens_of(row);
      REQUIRE(data[row]["tokens"] == expected);
      REQUIRE(field[row].data == expected);
      REQUIRE(data.view_row(row)[1] == expected);
      REQUIRE(data.copy_row(row)[1] == expected);
      REQUIRE(columns[1].second[row] == expected);
      REQUIRE(lengths[row] == expected.size());
    }
  }
}

TEST_CASE("a row is read-only and outlives its dataset, and a copy is private") {
  Folder folder;
  std::optional<Dataset> data = folder.numbered(5);
  const TensorMap row = (*data)[3];
  const TensorExampleVector field = data->field("tokens");
  data->copy_row(3)[1].mutable_values<int>()[0] = -1;
  data.reset();
  CHECK(!row["tokens"].writable());
  CHECK(row["tokens"] == tokens_of(3));
  CHECK(field[4].data == tokens_of(4));
}

TEST_CASE("a missing row or field is an error that says what there is") {
  Folder folder;
  const Dataset data = folder.numbered(5);
  check_error(ErrorCode::out_of_range, {"5"}, [&] { data[5]; });
  check_error(ErrorCode::out_of_range, {"-1"}, [&] { data[-1]; });
  check_error(ErrorCode::not_found, {"label", "tokens"}, [&] { data.field("label"); });
  check_error(ErrorCode::not_found, {folder.last, "label"}, [&] { Dataset::open(folder.last, {.fields = {"label"}}); });
  CHECK(Dataset::open(folder.last, {.fields = {"tokens"}})[2] == TensorMap{{"tokens", tokens_of(2)}});
}

}  // namespace
}  // namespace stoker::testing
