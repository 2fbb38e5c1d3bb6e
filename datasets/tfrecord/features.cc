#include "datasets/tfrecord/features.h"

#include <algorithm>
#include <array>

#include "datasets/format/format.h"
#include "datasets/nesting/nesting.h"
#include "lib/interop/wire.h"
#include "lib/tensor/message.h"
#include "stoker/limits.h"

namespace stoker::tfrecord {
namespace {

DType dtype_of_feature(const Feature& feature) {
  if (int{feature.has_bytes_list()} + int{feature.has_float_list()} + int{feature.has_int64_list()} > 1) {
    fail(ErrorCode::corrupt, "a feature has values of several kinds");
  }
  if (feature.has_bytes_list()) return DType::bytes;
  if (feature.has_float_list()) return DType::float32;
  return feature.has_int64_list() ? DType::int64 : DType{};
}

std::int64_t size_of(const Feature& feature) {
  return std::int64_t{feature.bytes_list().value_size()} + feature.float_list().value_size() +
         feature.int64_list().value_size();
}

std::span<const std::byte> numbers_of(const Feature& feature) {
  const auto bytes = [](const auto& values) { return std::as_bytes(std::span(values.data(), values.size())); };
  return feature.has_float_list() ? bytes(feature.float_list().value()) : bytes(feature.int64_list().value());
}

void widen(const std::string& name, FeatureType& type, const FeatureType& seen) {
  if (type.is_list != seen.is_list)
    fail(ErrorCode::mismatch, in_quotes(name), " names both a feature and a feature list");
  if (type.dtype == DType{}) type.dtype = seen.dtype;
  if (seen.dtype != DType{} && seen.dtype != type.dtype) {
    fail(ErrorCode::mismatch, "feature ", in_quotes(name), " is ", seen.dtype, ", but it was ", type.dtype,
         ". Leave it out with --fields.");
  }
  type.width = std::max(type.width, seen.width);
}

FeatureType seen_type(const FeatureEntry& entry) {
  const DType dtype = dtype_of_feature(entry.value());
  return {dtype, dtype == DType{} || size_of(entry.value()) == 1 ? Width::one : Width::even};
}

FeatureType seen_type(const FeatureListEntry& entry) {
  FeatureType type{.is_list = true};
  for (const Feature& step : entry.value().feature()) {
    const Width width = size_of(step) == 1 ? Width::one : Width::even;
    const bool like_first = size_of(step) == size_of(entry.value().feature(0));
    widen(entry.key(), type, {dtype_of_feature(step), like_first ? width : Width::jagged, true});
  }
  return type;
}

}  // namespace

void parse_example(std::string_view wire, Example& example) {
  constexpr std::string_view kWhat = "an Example or a SequenceExample";
  interop::parse(wire, example, kWhat);
  if (!example.unknown_fields().empty() || !example.features().unknown_fields().empty() ||
      !example.feature_lists().unknown_fields().empty()) {
    fail(ErrorCode::corrupt, "it holds another message than ", kWhat);
  }
}

void observe(const Example& example, const SourceOptions& options, FeatureTypes& types) {
  const auto observe_entry = [&](const auto& entry) {
    if (!is_wanted(options, entry.key())) return;
    const FeatureType seen = seen_type(entry);
    widen(entry.key(), types.try_emplace(entry.key(), seen).first->second, seen);
    if (types.size() > kMaxFields) fail(ErrorCode::limit, "there are more than ", kMaxFields, " features");
  };
  std::ranges::for_each(example.features().feature(), observe_entry);
  std::ranges::for_each(example.feature_lists().feature_list(), observe_entry);
}

// The fields come in the order of their names, since a map's entries come in any.
ExampleFlattener::ExampleFlattener(const FeatureTypes& types, const SourceOptions& options, RowBuilder& rows)
    : types_(types), options_(options), rows_(rows) {
  for (const auto& [name, type] : types) rows.field(name);
}

void ExampleFlattener::add(std::string_view wire) {
  parse_example(wire, example_);
  for (const FeatureEntry& entry : example_.features().feature()) {
    const FeatureType seen = seen_type(entry);
    const FeatureType* type = type_of(entry.key(), seen);
    if (type == nullptr || seen.dtype == DType{}) continue;
    set(entry.key(), seen.dtype, type->width == Width::one ? Shape{} : Shape{size_of(entry.value())},
        std::array{&entry.value()});
  }
  for (const FeatureListEntry& entry : example_.feature_lists().feature_list()) add_list(entry);
  rows_.end_row();
}

const FeatureType* ExampleFlattener::type_of(const std::string& name, const FeatureType& seen) const {
  const auto found = types_.find(name);
  if (found == types_.end() && !is_wanted(options_, name)) {
    rows_.field(name);
    return nullptr;
  }
  if (found == types_.end() || found->second.is_list != seen.is_list || found->second.width < seen.width ||
      (seen.dtype != DType{} && seen.dtype != found->second.dtype)) {
    throw SampleTooSmall();
  }
  return &found->second;
}

void ExampleFlattener::add_list(const FeatureListEntry& entry) {
  const FeatureType* type = type_of(entry.key(), seen_type(entry));
  if (type == nullptr || type->dtype == DType{}) return;
  const std::span<const Feature* const> steps(entry.value().feature().data(), entry.value().feature_size());
  if (type->width == Width::one) return set(entry.key(), type->dtype, {std::ssize(steps)}, steps);
  if (type->width == Width::even) {
    return set(entry.key(), type->dtype, {std::ssize(steps), steps.empty() ? 0 : size_of(*steps[0])}, steps);
  }
  std::vector<std::int64_t> lengths;
  std::int64_t total = 0;
  for (const Feature* step : steps) total += lengths.emplace_back(size_of(*step));
  set(entry.key(), type->dtype, {total}, steps);
  rows_.set_values<std::int64_t>(rows_.field(lengths_name(entry.key(), 0)), {std::ssize(lengths)}, lengths);
}

void ExampleFlattener::set(const std::string& name, DType dtype, const Shape& shape,
                           std::span<const Feature* const> parts) {
  if (name.empty()) fail(ErrorCode::corrupt, "a feature has no name");
  const std::size_t field = rows_.field(name);
  if (dtype == DType::bytes) {
    texts_.clear();
    for (const Feature* part : parts) texts_.append_range(part->bytes_list().value());
    return rows_.set_texts(field, dtype, shape, texts_);
  }
  std::byte* out = rows_.emplace(field, dtype, shape, byte_size(dtype, shape)).data();
  for (const Feature* part : parts) out = std::ranges::copy(numbers_of(*part), out).out;
}

}  // namespace stoker::tfrecord
