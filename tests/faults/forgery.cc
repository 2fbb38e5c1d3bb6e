#include "tests/faults/forgery.h"

#include <algorithm>
#include <functional>

#include "lib/storage/format.pb.h"
#include "lib/storage/preamble.h"
#include "lib/storage/shard_header.h"
#include "lib/tensor/shared_bytes.h"
#include "stoker/loader.h"
#include "stoker/maintenance.h"

namespace stoker::testing {
namespace {

std::string seal(std::string_view magic, const std::string& body, std::string_view header) {
  const auto preamble = encode_preamble(magic, {kPreambleSize + body.size(), header.size(), hash128(bytes_of(header))});
  return (std::string(reinterpret_cast<const char*>(preamble.data()), preamble.size()) + body).append(header);
}

void touch(const Tensor& tensor) {
  if (!tensor.defined()) return;
  hash64(tensor.bytes());
  for (std::int64_t i = 0; is_text(tensor.dtype()) && i < tensor.size(); ++i) hash64(bytes_of(tensor.text(i)));
}

// Honest data too can ask for terabytes of padding, so only a small batch is stacked.
bool pads_to_little(const TensorExampleVector& examples, const Field& field) {
  std::vector<std::int64_t> dims(field.shape.begin(), field.shape.end());
  for (const TensorExample& example : examples) {
    for (std::size_t i = 0; i < example.data.shape().rank(); ++i) dims[i] = std::max(dims[i], example.data.shape()[i]);
  }
  double elements = 1;
  for (const std::int64_t dim : dims) elements *= static_cast<double>(std::max<std::int64_t>(dim, 1));
  return elements < 1e5;
}

void read_field(const Dataset& few, const Field& field) {
  const Dataset alone = few.select({field.name});
  const Column column = alone.columns(0, alone.size()).front().second;
  for (std::int64_t row = 0; row < column.size(); ++row) touch(column[row]);
  if (is_text(field.dtype) || !pads_to_little(alone.field(field.name), field)) return;

  LoaderOptions options{.batch_size = 3, .shuffle = Shuffle::global, .collate = Collate::stack, .threads = 1};
  if (!field.shape.is_fixed()) options.pad[field.name] = 1;
  if (field.optional) options.fill[field.name] = 1;
  for (const Batch& batch : Loader(alone, options)) touch(batch.tensor(field.name));
  if (field.shape.rank() != 1 || field.optional || dtype_info(field.dtype).bits < 8) return;
  const Dataset windows = alone.windows(field.name, 7, 997);
  for (const TensorMap& window : windows) touch(window[field.name]);
}

}  // namespace

std::string header_of(std::string_view file) {
  const Preamble preamble = decode_preamble(file.substr(0, kShardMagic.size()), {}, bytes_of(file), file.size());
  return std::string(file.substr(preamble.header_offset));
}

ShardParts parts_of(std::string_view shard) {
  const std::uint64_t end = read_shard_header({}, bytes_of(shard)).body_end;
  return {header_of(shard), std::string(shard.substr(kPreambleSize, end - kPreambleSize))};
}

std::string seal_shard(const ShardParts& parts) {
  const std::string start = std::string(kPreambleSize, '\0') + parts.body;
  format::Shard truth;
  truth.set_body_end(start.size());
  truth.set_page_salt(hash64(bytes_of(start)) | 1);
  std::string checksums;
  for (std::uint64_t page = 0; page * kPageSize < start.size(); ++page) {
    const Extent extent = page_extent(page, start.size());
    const std::uint64_t sum = hash64(bytes_of(start).subspan(extent.offset, extent.size)) + truth.page_salt();
    checksums.append(reinterpret_cast<const char*>(&sum), sizeof sum);
  }
  // Of a protobuf field that comes twice, the last counts.
  return seal(kShardMagic, parts.body + checksums, parts.header + truth.SerializeAsString());
}

std::string seal_manifest(std::string_view header) { return seal(kManifestMagic, "", header); }

int read_every_way(const std::filesystem::path& path) {
  int errors = 0;
  const auto attempt = [&errors](const std::function<void()>& read) {
    try {
      read();
    } catch (const Error&) {
      ++errors;
    }
  };
  attempt([&] {
    const Dataset dataset = Dataset::open(path);
    attempt([&] { errors += static_cast<int>(verify(path).size()); });
    inspect(path);
    std::vector<std::int64_t> rows;
    for (std::int64_t i = 0; i < std::min<std::int64_t>(dataset.size(), 8); ++i) {
      rows.push_back(i < 2 ? i : dataset.size() + 1 - i);
    }
    const Dataset few = dataset.take(rows);
    few.fingerprint();
    for (std::int64_t row = 0; row < few.size(); ++row) {
      attempt([&] { std::ranges::for_each(few.view_row(row), touch); });
    }
    for (const Field& field : dataset.schema()) attempt([&] { read_field(few, field); });
    Loader loader(dataset, {.batch_size = 2, .shuffle = Shuffle::block, .threads = 1});
    if (const std::optional<Batch> batch = loader.begin().next()) {
      for (const auto& [name, tensor] : (*batch)[0]) touch(tensor);
    }
  });
  return errors;
}

}  // namespace stoker::testing
