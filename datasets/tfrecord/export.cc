#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <vector>

#include "datasets/format/blocks.h"
#include "datasets/format/context.h"
#include "datasets/nesting/nesting.h"
#include "datasets/tfrecord/example.pb.h"
#include "datasets/tfrecord/framing.h"
#include "datasets/tfrecord/tfrecord.h"
#include "lib/interop/wire.h"
#include "lib/tensor/bits.h"
#include "stoker/limits.h"
#include "stoker/number.h"

namespace stoker {
namespace {

template <typename T>
void add_numbers(const Tensor& value, std::int64_t first, std::int64_t count,
                 google::protobuf::RepeatedField<T>& list) {
  if (count > kMaxHeaderBytes / sizeof(float)) fail(ErrorCode::limit, "it is past the 2 GiB that a record can hold");
  list.Resize(static_cast<int>(count), 0);
  auto* out = reinterpret_cast<std::byte*>(list.mutable_data());
  if (value.dtype() == dtype_of<T>()) {
    std::ranges::copy(value.bytes().subspan(first * sizeof(T), count * sizeof(T)), out);
    return;
  }
  for (std::int64_t i = 0; i < count; ++i) {
    const Number number = read_number(value.dtype(), value.bytes().data(), first + i);
    const bool fits = write_number(dtype_of<T>(), out, i, number);
    if (fits && (std::is_integral_v<T> || list[i] == number.as_double() || std::isnan(number.as_double()))) continue;
    fail(ErrorCode::mismatch, number, " does not fit in ", dtype_of<T>(),
         ", which is what TFRecord has. Export to another format, or pack the dataset again with --cast.");
  }
}

void fill(tfrecord::Feature& feature, const Tensor& value, std::int64_t first, std::int64_t count) {
  switch (dtype_info(value.dtype()).kind) {
    case DTypeKind::text:
      feature.mutable_bytes_list();
      for (std::int64_t i = first; i < first + count; ++i)
        feature.mutable_bytes_list()->add_value()->assign(value.text(i));
      return;
    case DTypeKind::floating:
      return add_numbers(value, first, count, *feature.mutable_float_list()->mutable_value());
    case DTypeKind::complex:
      fail(ErrorCode::unsupported, "TFRecord cannot hold ", value.dtype());
    default:
      return add_numbers(value, first, count, *feature.mutable_int64_list()->mutable_value());
  }
}

// A step for each length, or else for each index of the first dimension.
void fill_list(tfrecord::FeatureList& list, const Tensor& value, const Tensor& lengths) {
  const std::int64_t steps = lengths.defined() ? lengths.size() : value.shape()[0];
  std::int64_t used = 0;
  for (std::int64_t step = 0; step < steps; ++step) {
    const std::int64_t count =
        lengths.defined() ? load<std::int64_t>(&lengths.bytes()[step * sizeof step]) : value.size() / steps;
    if (count < 0 || count > value.size() - used)
      fail(ErrorCode::mismatch, "it has fewer values than its lengths count");
    fill(*list.add_feature(), value, used, count);
    used += count;
  }
  if (used != value.size()) fail(ErrorCode::mismatch, "it has more values than its lengths count");
}

// A field to write, by its place in the schema.
struct Entry {
  std::size_t field = 0;
  bool is_list = false;
  std::optional<std::size_t> lengths{};
};

std::vector<Entry> entries_of(const Schema& schema) {
  std::vector<Entry> entries;
  std::set<std::size_t> companions;
  for (const Field& field : schema) {
    Entry& entry =
        entries.emplace_back(Entry{entries.size(), field.metadata.contains(kFeatureListKey) && field.shape.rank() > 0});
    const bool is_jagged = entry.is_list && field.metadata.contains(kNestedPathKey);
    const std::optional<std::size_t> lengths = is_jagged ? schema.find(lengths_name(field.name, 0)) : std::nullopt;
    if (!lengths || schema[*lengths].dtype != DType::int64) continue;
    entry.lengths = lengths;
    companions.insert(*lengths);
  }
  std::erase_if(entries, [&](const Entry& entry) { return companions.contains(entry.field); });
  return entries;
}

void add_entry(const Entry& entry, const Columns& block, std::int64_t row, tfrecord::Example& example) {
  const auto& [name, column] = block[entry.field];
  const Tensor value = column[row];
  if (!value.defined()) return;
  if (entry.is_list) {
    tfrecord::FeatureListEntry& added = *example.mutable_feature_lists()->add_feature_list();
    added.set_key(name);
    return fill_list(*added.mutable_value(), value, entry.lengths ? block[*entry.lengths].second[row] : Tensor());
  }
  tfrecord::FeatureEntry& added = *example.mutable_features()->add_feature();
  added.set_key(name);
  fill(*added.mutable_value(), value, 0, value.size());
}

}  // namespace

void write_tfrecord(const Dataset& dataset, Destination& destination) {
  const std::vector<Entry> entries = entries_of(dataset.schema());
  tfrecord::Example example;
  for_each_block(dataset, [&](const Columns& block, std::int64_t first) {
    destination.advance(share_of(first, dataset.size()));
    for (std::int64_t row = 0; row < row_count(block); ++row) {
      example.Clear();
      for (const Entry& entry : entries) {
        in_context([&] { add_entry(entry, block, row, example); }, "row ", first + row, ", field ",
                   Quoted{block[entry.field].first});
      }
      tfrecord::write_record(interop::serialize(example, "an Example"), destination.file());
    }
  });
}

}  // namespace stoker
