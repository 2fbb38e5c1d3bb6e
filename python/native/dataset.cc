#include "python/native/dataset.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>

#include "lib/dataset/snapshot.h"
#include "python/native/arrays.h"
#include "python/native/arrow.h"
#include "python/native/batch.h"
#include "python/native/bindings.h"
#include "python/native/options.h"
#include "python/native/values.h"

namespace stoker::python {
namespace {

using Indices = nb::ndarray<const std::int64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

// A row before the start is left as it was given, for the error to name.
std::int64_t from_end(const Dataset& dataset, std::int64_t row) {
  return row < 0 && row >= -dataset.size() ? row + dataset.size() : row;
}

std::vector<std::int64_t> to_rows(const Dataset& dataset, const Indices& indices) {
  std::vector<std::int64_t> rows(indices.data(), indices.data() + indices.size());
  for (std::int64_t& row : rows) row = from_end(dataset, row);
  return rows;
}

// A field of a row view. An array cannot check its bytes later, so it becomes one only when it is asked for.
struct UnreadField {
  nb::object read() const {
    without_gil([&] { return tensor.bytes(); });
    return to_numpy(tensor);
  }

  Tensor tensor;
};

nb::dict row_dict(BoundDataset& self, std::int64_t row, bool view) {
  const Dataset& dataset = self.dataset;
  const std::vector<Tensor> tensors = without_gil(
      [&] { return view ? dataset.view_row(from_end(dataset, row)) : dataset.copy_row(from_end(dataset, row)); });
  while (self.keys.size() < tensors.size()) {
    const std::string& name = dataset.schema()[self.keys.size()].name;
    self.keys.emplace_back(name.data(), name.size());
  }
  nb::dict values;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (tensors[i].defined()) values[self.keys[i]] = view ? nb::cast(UnreadField{tensors[i]}) : to_numpy(tensors[i]);
  }
  return values;
}

nb::object batch_dict(const BoundDataset& self, const Indices& rows, Framework& framework, nb::dict keywords) {
  CollateOptions options;
  read_collation(Options(std::move(keywords)), options);
  return framework.convert(without_gil([&] {
    return LoadedBatch(load_batch(self.dataset, to_rows(self.dataset, rows), options),
                       options.collate == Collate::views);
  }));
}

template <typename Make>
BoundDataset made(Make&& make) {
  return {without_gil(make)};
}

void bind_views(nb::class_<BoundDataset>& type) {
  using Self = const BoundDataset&;
  type.def("select", [](Self self, const std::vector<std::string>& fields) {
    return made([&] { return self.dataset.select(fields); });
  });
  type.def("take", [](Self self, const Indices& rows) {
    return made([&] { return self.dataset.take(to_rows(self.dataset, rows)); });
  });
  type.def("take_slice", [](Self self, std::int64_t first, std::int64_t count, std::int64_t step) {
    return made([&] { return self.dataset.take(Slice{first, count, step}); });
  });
  type.def("split", [](Self self, const std::vector<double>& fractions, std::uint64_t seed) {
    nb::list parts;
    for (Dataset& part : without_gil([&] { return self.dataset.split(fractions, seed); })) {
      parts.append(BoundDataset{std::move(part)});
    }
    return parts;
  });
  type.def("windows", [](Self self, const std::string& field, std::int64_t length, std::int64_t stride) {
    return made([&] { return self.dataset.windows(field, length, stride); });
  });
  type.def("packed", [](Self self, const std::string& field, std::int64_t length, nb::handle pad) {
    return made([&, value = to_number(pad)] { return self.dataset.packed(field, length, value); });
  });
  type.def_static("concat", [](nb::handle parts) {
    return made([datasets = to_datasets(parts)] { return Dataset::concat(datasets); });
  });
  type.def_static(
      "zip", [](nb::handle parts) { return made([datasets = to_datasets(parts)] { return Dataset::zip(datasets); }); });
}

}  // namespace

std::vector<Dataset> to_datasets(nb::handle datasets) {
  std::vector<Dataset> result;
  for (const nb::handle item : datasets) result.push_back(nb::cast<const BoundDataset&>(item).dataset);
  return result;
}

void bind_dataset(nb::module_& module) {
  using Self = const BoundDataset&;
  nb::class_<UnreadField>(module, "UnreadField").def("read", &UnreadField::read);
  nb::class_<BoundDataset> type(module, "Dataset");
  type.def_static("open", [](const std::filesystem::path& path, const std::vector<std::string>& fields, bool checksums,
                             const nb::bytes& earlier) {
    const std::string_view then(earlier.c_str(), earlier.size());
    Snapshot now = without_gil([&] { return open_snapshot(path, {fields, checksums}, then); });
    return nb::make_tuple(BoundDataset{std::move(now.data)}, nb::bytes(now.manifest.data(), now.manifest.size()));
  });
  type.def("size", [](Self self) { return self.dataset.size(); });
  type.def("schema", [](Self self) { return from_schema(self.dataset.schema()); });
  type.def("metadata", [](Self self) { return from_metadata(self.dataset.metadata()); });
  type.def("fingerprint", [](Self self) { return without_gil([&] { return self.dataset.fingerprint(); }); });
  type.def("copy_row", [](BoundDataset& self, std::int64_t row) { return row_dict(self, row, false); });
  type.def("view_row", [](BoundDataset& self, std::int64_t row) { return row_dict(self, row, true); });
  type.def("arrow_stream", [](Self self) { return stream_of(self.dataset); });
  type.def("load_batch", &batch_dict);
  type.def("lengths", [](Self self, const std::string& field) {
    return to_numpy(without_gil([&] { return Tensor::of(self.dataset.lengths(field)); }));
  });
  bind_views(type);
}

}  // namespace stoker::python
