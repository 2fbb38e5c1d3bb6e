#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "datasets/format/row_builder.h"
#include "datasets/tfrecord/example.pb.h"
#include "stoker/source.h"

// Features as fields. A file does not give their shapes, so each gets the simplest that fits all its records.
namespace stoker::tfrecord {

// How many values a feature has, or each step of a feature list. Each holds what the ones before it do.
enum class Width : std::uint8_t {
  one,     // A scalar; for a feature list, [steps].
  even,    // [values]; for a feature list, [steps, values].
  jagged,  // For a feature list: the values end to end, and a field of lengths.
};

struct FeatureType {
  DType dtype{};  // Unknown while it has had no list of values.
  Width width = Width::one;
  bool is_list = false;
};

using FeatureTypes = std::map<std::string, FeatureType, std::less<>>;

void parse_example(std::string_view wire, Example& example);

// Widens the types to hold the example.
void observe(const Example& example, const SourceOptions& options, FeatureTypes& types);

class ExampleFlattener {
 public:
  // All three must outlive it.
  ExampleFlattener(const FeatureTypes& types, const SourceOptions& options, RowBuilder& rows);

  // Adds a row, or throws SampleTooSmall.
  void add(std::string_view wire);

 private:
  // Null for a feature that is not wanted.
  const FeatureType* type_of(const std::string& name, const FeatureType& seen) const;
  void add_list(const FeatureListEntry& entry);
  void set(const std::string& name, DType dtype, const Shape& shape, std::span<const Feature* const> parts);

  const FeatureTypes& types_;
  const SourceOptions& options_;
  RowBuilder& rows_;
  Example example_;
  std::vector<std::string_view> texts_;
};

}  // namespace stoker::tfrecord
