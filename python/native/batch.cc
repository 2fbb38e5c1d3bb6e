#include "python/native/batch.h"

#include <dlpack/dlpack.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <map>

#include "python/native/arrays.h"
#include "python/native/bindings.h"
#include "python/native/values.h"
#include "stoker/dlpack.h"

namespace stoker::python {
namespace {

nb::object dlpack_capsule(const Tensor& tensor) {
  // The older form, which every release of torch takes. It copies a tensor that is read-only.
  PyObject* capsule = PyCapsule_New(to_dlpack_unversioned(tensor), "dltensor", [](PyObject* self) {
    if (PyCapsule_IsValid(self, "dltensor") == 0) return;  // A receiver renames what it takes over.
    auto* managed = static_cast<DLManagedTensor*>(PyCapsule_GetPointer(self, "dltensor"));
    managed->deleter(managed);
  });
  if (capsule == nullptr) throw nb::python_error();
  return nb::steal(capsule);
}

const Passenger* passenger_on(const Tensor& tensor) {
  const bool has_one = tensor.dtype() == DType::bytes && tensor.owner().holds<Passenger>();
  return has_one ? &tensor.owner().get<Passenger>() : nullptr;
}

Tensor private_unless(bool views, Tensor tensor) {
  if (!tensor.defined()) return tensor;
  if (!views && !tensor.writable() && !is_text(tensor.dtype())) return tensor.clone();
  tensor.bytes();  // Checks or decodes it now, without the GIL.
  return tensor;
}

std::vector<Tensor> examples_of(const Batch& batch, std::string_view name, bool views) {
  std::vector<Tensor> tensors;
  tensors.reserve(batch.size());
  for (const TensorExample& example : batch.examples(name)) tensors.push_back(private_unless(views, example.data));
  return tensors;
}

// What a batch's dict holds to answer for its rows.
struct Rows {
  nb::object convert(std::string_view field, const Tensor& tensor) const {
    return nb::cast<Framework&>(framework).convert(field, tensor);
  }

  Batch batch;
  bool views;
  nb::object framework;
  std::map<std::string, nb::tuple, std::less<>> given_views;  // To tell whether a list still holds just these.
};

template <Tensor (Batch::*getter)(std::string_view) const>
nb::object tensor_of(const Rows& rows, std::string_view name) {
  return rows.convert(name, without_gil([&] { return private_unless(rows.views, (rows.batch.*getter)(name)); }));
}

// Whether the list stands for the field as it is stored. Without views such a one never stacks, and the error says why.
bool is_stored_list(const Rows& rows, std::string_view name, nb::handle values) {
  if (const auto given = rows.given_views.find(name); given != rows.given_views.end()) {
    const auto items = [](nb::handle all) {
      return std::span(PySequence_Fast_ITEMS(all.ptr()), PySequence_Fast_GET_SIZE(all.ptr()));
    };
    return std::ranges::equal(items(given->second), items(values));
  }
  const auto entry = std::ranges::find(rows.batch.entries(), name, &Batch::Entry::name);
  return entry != rows.batch.entries().end() && !entry->tensor.defined();
}

bool holds_same_memory(const Batch& batch, std::string_view name, const Tensor& tensor) {
  return std::ranges::any_of(batch.entries(), [&](const Batch::Entry& entry) {
    return entry.name == name && entry.tensor.bytes().data() == tensor.bytes().data() && entry.tensor == tensor;
  });
}

// These two take what the dict holds now, which the program or a stage may have put there. None if it holds nothing.
nb::object stacked(const Rows& rows, std::string_view name, std::optional<nb::list> values) {
  if (!values || is_stored_list(rows, name, *values)) return tensor_of<&Batch::tensor>(rows, name);
  Batch batch = rows.batch;
  batch.set_examples(name, to_examples(*values));
  return rows.convert(name, batch.tensor(name));
}

nb::list unstacked(const Rows& rows, std::string_view name, nb::handle array) {
  Batch batch = rows.batch;
  // JAX hands the batch's own memory back as read-only, which would cost a copy.
  if (const Tensor held = to_tensor(array); held.defined() && !holds_same_memory(batch, name, held))
    batch.set(name, held);
  const std::vector<Tensor> examples = without_gil([&] { return examples_of(batch, name, rows.views); });
  return nb::cast<Framework&>(rows.framework).convert(name, examples);
}

}  // namespace

LoadedBatch::LoadedBatch(Batch batch, bool views) : batch(std::move(batch)), views(views) {
  for (const Batch::Entry& entry : this->batch.entries()) {
    if (!entry.tensor.defined()) examples.push_back(examples_of(this->batch, entry.name, views));
  }
}

Framework::Framework(nb::object batch_class, nb::object from_dlpack, nb::object from_numpy)
    : batch_class_(std::move(batch_class)),
      from_dlpack_(std::move(from_dlpack)),
      from_numpy_(std::move(from_numpy)),
      rows_attribute_(nb::steal(PyUnicode_InternFromString("_rows"))) {}

nb::object Framework::convert(std::string_view field, const Tensor& tensor) const {
  if (!tensor.defined()) return nb::none();
  const DType dtype = tensor.dtype();
  if (const Passenger* passenger = passenger_on(tensor)) return nb::borrow(passenger->object.get());
  if (is_numpy() || dtype_info(dtype).bits < 8) return to_numpy(tensor);
  return from_numpy_.is_none() ? from_dlpack_(dlpack_capsule(tensor)) : from_numpy_(field, to_ndarray(tensor));
}

nb::list Framework::convert(std::string_view field, const std::vector<Tensor>& examples) const {
  nb::list values;
  for (const Tensor& example : examples) values.append(convert(field, example));
  return values;
}

nb::object Framework::convert(LoadedBatch loaded) {
  auto* type = reinterpret_cast<PyTypeObject*>(batch_class_.ptr());
  nb::object dict = nb::steal(type->tp_new(type, no_arguments_.ptr(), nullptr));
  if (!dict.is_valid()) throw nb::python_error();
  std::size_t position = 0;
  auto examples = loaded.examples.begin();
  decltype(Rows::given_views) given_views;
  for (const auto& [name, tensor] : loaded.batch.entries()) {
    const nb::object value = tensor.defined() ? convert(name, tensor) : convert(name, *examples++);
    if (loaded.views && !tensor.defined()) given_views.emplace(name, nb::tuple(value));
    if (PyDict_SetItem(dict.ptr(), key(position++, name).ptr(), value.ptr()) < 0) throw nb::python_error();
  }
  nb::setattr(dict, rows_attribute_,
              nb::cast(Rows{std::move(loaded.batch), loaded.views, nb::find(this), std::move(given_views)}));
  return dict;
}

nb::object Framework::key(std::size_t position, const std::string& name) {
  if (position >= keys_.size()) keys_.resize(position + 1);
  if (keys_[position].first != name || !keys_[position].second.is_valid()) {
    keys_[position] = {name, nb::str(name.data(), name.size())};
  }
  return keys_[position].second;
}

void bind_batch(nb::module_& module) {
  nb::class_<Framework>(module, "Framework")
      .def(nb::init<nb::object, nb::object, nb::object>(), nb::arg("batch_class"), nb::arg("from_dlpack").none(),
           nb::arg("from_numpy").none());

  nb::class_<Rows>(module, "Rows")
      .def("epoch", [](const Rows& rows) { return rows.batch.epoch(); })
      .def("indices", [](const Rows& rows) { return rows.convert("indices", Tensor::of(rows.batch.indices())); })
      .def("seeds",
           [](const Rows& rows) {
             std::vector<std::uint64_t> seeds(rows.batch.size());
             for (std::size_t row = 0; row < seeds.size(); ++row) seeds[row] = rows.batch.seed(row);
             return seeds;
           })
      .def("tensor", &stacked, nb::arg("field"), nb::arg("values").none())
      .def("lengths", &tensor_of<&Batch::lengths>)
      .def("offsets", &tensor_of<&Batch::offsets>)
      .def("present", &tensor_of<&Batch::present>)
      .def("examples", &unstacked, nb::arg("field"), nb::arg("array").none());
}

}  // namespace stoker::python
