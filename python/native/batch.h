#pragma once

#include <string>
#include <vector>

#include "python/native/gil.h"
#include "stoker/batch.h"

namespace stoker::python {

// What a Python stage put in a batch, where it need not be a tensor. It rides as the owner of an empty one.
struct Passenger {
  SharedObject object;
};

// A batch, with the values of its fields that are not stacked. Making one needs no GIL.
struct LoadedBatch {
  // Unless `views`, those values are private copies.
  LoadedBatch(Batch batch, bool views);

  Batch batch;
  bool views;
  std::vector<std::vector<Tensor>> examples;  // One for each such field, in order.
};

// Makes the arrays of NumPy, PyTorch or JAX, and batches of them.
class Framework {
 public:
  // `from_dlpack` takes a capsule, and `from_numpy` a field's name and an array. One is None, or for NumPy both.
  Framework(nb::object batch_class, nb::object from_dlpack, nb::object from_numpy);

  bool is_numpy() const { return from_dlpack_.is_none() && from_numpy_.is_none(); }
  nb::object convert(std::string_view field, const Tensor& tensor) const;
  nb::list convert(std::string_view field, const std::vector<Tensor>& examples) const;
  // This framework must be owned by a Python object.
  nb::object convert(LoadedBatch loaded);

 private:
  nb::object key(std::size_t position, const std::string& name);

  nb::object batch_class_;
  nb::object from_dlpack_;
  nb::object from_numpy_;
  nb::object rows_attribute_;
  nb::tuple no_arguments_;
  std::vector<std::pair<std::string, nb::object>> keys_;  // Those of the last batch.
};

}  // namespace stoker::python
