#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "stoker/dataset.h"
#include "stoker/index_iterator.h"
#include "stoker/number.h"
#include "stoker/tensor_example_vector.h"
#include "stoker/tensor_map.h"

namespace stoker {

enum class Collate : std::uint8_t {
  views,  // Copies nothing: examples are read-only, and point into the mapping.
  stack,  // Copies once: each field is one contiguous, 64-byte aligned, writable tensor.
};

enum class PadSide : std::uint8_t { right, left };

template <typename T>
using ByField = std::map<std::string, T, std::less<>>;

// How rows become a batch. Nothing is invented to make them stack: a ragged field needs `pad` or
// `flat`, and an optional one `fill`. Without those, they stay sequences of examples, as text does.
struct CollateOptions {
  Collate collate = Collate::stack;
  // Pads each free dimension with this value, up to the batch's longest.
  ByField<Number> pad{};
  // Pads to this length instead. A longer row is an error.
  ByField<std::int64_t> pad_to{};
  // Rounds the longest up to a multiple of this.
  std::int64_t pad_multiple = 1;
  PadSide pad_side = PadSide::right;
  // Joins the rows of these fields along their first dimension; see Batch::offsets.
  std::vector<std::string> flat{};
  // What stands in for a value that a row lacks; see Batch::present.
  ByField<Number> fill{};
};

class BatchData;

// One step's rows. Cheap to copy, safe to read from any thread.
// Keeps alive all the memory it points to, so it may outlive its Loader and Dataset, and so may
// whatever it returns by value. A name that it lacks throws.
class Batch {
 public:
  using value_type = TensorMap;
  using iterator = IndexIterator<Batch, TensorMap>;

  struct Entry {
    std::string name;
    Tensor tensor;  // Undefined unless the field has been stacked.
  };

  std::size_t size() const { return indices().size(); }
  bool empty() const { return size() == 0; }
  // The rows' numbers in the dataset. In a mixture, those in the concatenation of its sources.
  std::span<const std::int64_t> indices() const;
  std::int64_t epoch() const;
  // A random seed for one row, which depends on the loader's seed, the epoch and the row's position
  // in the global sequence alone.
  std::uint64_t seed(std::size_t row) const;

  // The fields, in the schema's order, then those that stages added. Changing the batch invalidates the span.
  std::span<const Entry> entries() const;
  bool contains(std::string_view name) const;
  // The field as the dataset has it. Null if a stage added it.
  const Field* field(std::string_view name) const;

  // The field stacked. Under Collate::views it is a view where the rows are consecutive, and otherwise
  // a new copy at each call. If the field does not stack, the error names the option to set.
  Tensor tensor(std::string_view name) const;
  // Each row's value, without padding; undefined where the row lacks it.
  TensorExampleVector examples(std::string_view name) const;
  // int64[size]: each row's length before padding. With n free dimensions, int64[size, n].
  Tensor lengths(std::string_view name) const;
  // int64[size + 1]: where each row of a `flat` field starts, and where the last one ends.
  Tensor offsets(std::string_view name) const;
  // bool[size]: which rows have a value.
  Tensor present(std::string_view name) const;

  TensorMap operator[](std::size_t row) const;
  iterator begin() const { return {this, 0}; }
  iterator end() const { return {this, static_cast<std::ptrdiff_t>(size())}; }

  // For stages. These leave other copies of the batch as they are.

  // Adds or replaces a field. Lengths and presence still describe the rows as they were stored.
  void set(std::string_view name, Tensor tensor);
  // The same, with a value for each row, which may differ in size, as decoded images do. They need one dtype and rank.
  // Values of one shape are stacked. `pad` and `fill` do not apply to them.
  void set_examples(std::string_view name, TensorExampleVector examples);
  void erase(std::string_view name);
  // An uninitialized tensor from the loader's pool of buffers.
  Tensor allocate(DType dtype, Shape shape) const;

  // The library's own way in.
  explicit Batch(std::shared_ptr<BatchData> data) : data_(std::move(data)) {}

 private:
  friend class BatchData;

  std::shared_ptr<BatchData> data_;
};

// One batch of the given rows, made on this thread.
Batch load_batch(const Dataset& dataset, std::span<const std::int64_t> rows, const CollateOptions& options = {});

}  // namespace stoker
