#include "stoker/profile.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>

#include "lib/profile/graphviz.h"
#include "python/native/bindings.h"

namespace stoker::python {
namespace {

nb::list node_tuples(const Profile& profile) {
  nb::list nodes;
  for (const CostGraph::Node& node : profile.graph().nodes) {
    nb::list inputs;
    for (const CostGraph::Input& input : node.inputs)
      inputs.append(nb::make_tuple(input.preceding_node, input.preceding_port));
    nb::list sizes;
    for (const CostGraph::Output& output : node.outputs) sizes.append(output.size);
    nodes.append(nb::make_tuple(node.name, node.id, inputs, sizes, node.compute_cost));
  }
  return nodes;
}

}  // namespace

void bind_profile(nb::module_& module) {
  nb::class_<Profile>(module, "Profile")
      .def("bottleneck", &Profile::bottleneck)
      .def("advice", &Profile::advice)
      .def("text", &Profile::text)
      .def("dot", &Profile::dot)
      .def("nodes", &node_tuples)
      .def("serialize",
           [](const Profile& profile) {
             const std::string wire = profile.graph().serialize();
             return nb::bytes(wire.data(), wire.size());
           })
      .def("save", [](const Profile& profile, const std::filesystem::path& path) {
        without_gil([&] { save_profile(profile, path); });
      });
}

}  // namespace stoker::python
