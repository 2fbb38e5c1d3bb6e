#include "stoker/tensor_proto.h"

#include <nanobind/stl/filesystem.h>

#include "python/native/arrays.h"
#include "python/native/bindings.h"
#include "python/native/options.h"
#include "python/native/values.h"

namespace stoker::python {

void bind_tensor_proto(nb::module_& module) {
  module.def("to_tensor_proto", [](nb::handle value, const std::string& name, nb::dict keywords) {
    ProtoEncoding encoding = ProtoEncoding::raw;
    Options(std::move(keywords)).read("encoding", encoding, {"raw", "typed"});
    const std::string wire =
        without_gil([&, tensor = to_tensor(value)] { return to_tensor_proto(tensor, name, encoding); });
    return nb::bytes(wire.data(), wire.size());
  });
  module.def(
      "from_tensor_proto",
      [](const nb::bytes& wire, const std::optional<std::filesystem::path>& folder) {
        const std::string_view bytes(wire.c_str(), wire.size());
        const NamedTensor named = without_gil([&] { return from_tensor_proto(bytes, folder); });
        return nb::make_tuple(named.name, to_ndarray(named.tensor));
      },
      nb::arg("wire"), nb::arg("folder").none());
}

}  // namespace stoker::python
