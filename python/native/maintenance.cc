#include "stoker/maintenance.h"

#include <nanobind/stl/filesystem.h>

#include "python/native/bindings.h"
#include "python/native/options.h"

namespace stoker::python {
namespace {

using std::filesystem::path;

nb::tuple info_tuple(const path& folder) {
  const DatasetInfo info = without_gil([&] { return inspect(folder); });
  nb::list fields;
  for (const FieldInfo& field : info.fields) {
    fields.append(nb::make_tuple(from_field(field.field), field.bytes, field.stored_bytes, field.encodings));
  }
  return nb::make_tuple(info.format_version, info.rows, info.shards, info.stored_bytes, fields,
                        from_metadata(info.metadata), info.fingerprint);
}

nb::list damage_tuples(const path& folder) {
  nb::list found;
  for (const Damage& damage : without_gil([&] { return verify(folder); })) {
    found.append(nb::make_tuple(damage.file, damage.field, damage.first_row, damage.rows, damage.message));
  }
  return found;
}

}  // namespace

void bind_maintenance(nb::module_& module) {
  module.def("inspect", &info_tuple);
  module.def("verify", &damage_tuples);
  module.def("repair", [](const path& folder) { without_gil([&] { repair(folder); }); });
  module.def("evict", [](const path& folder) { without_gil([&] { evict(folder); }); });
  module.def("merge", [](const std::vector<path>& parts, const path& destination, nb::dict keywords) {
    without_gil([&, mode = write_mode(Options(std::move(keywords)))] { merge(parts, destination, mode); });
  });
}

}  // namespace stoker::python
