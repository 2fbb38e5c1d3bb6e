#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>

#include "python/native/arrays.h"
#include "python/native/bindings.h"
#include "python/native/dataset.h"
#include "python/native/options.h"
#include "python/native/turnstile.h"
#include "stoker/pack.h"
#include "tools/stoker/run.h"

namespace stoker::python {
namespace {

using std::filesystem::path;
using NamedPaths = std::vector<std::pair<std::string, path>>;

std::vector<Input> to_inputs(const NamedPaths& sources) {
  std::vector<Input> inputs;
  for (const auto& [name, where] : sources) inputs.push_back({where, name});
  return inputs;
}

OnProgress on_progress(const Options& given) {
  const nb::object function = given.get("progress");
  if (function.is_none()) return {};
  return [held = share(function)](const Progress& progress) {
    with_gil([&] { nb::handle(held.get())(progress.rows, progress.bytes, progress.fraction); });
  };
}

SourceOptions source_options(const Options& given) {
  SourceOptions options;
  given.read("format", options.format);
  given.read("fields", options.fields);
  ByField<nb::object> casts;
  given.read("cast", casts);
  for (const auto& [field, dtype] : casts) options.cast[field] = to_dtype(dtype);
  given.read("one_row", options.one_row);
  given.read("dtype", options.dtype);
  given.read("eos", options.eos);
  given.read("chunk", options.chunk);
  given.read("skip_damaged", options.skip_damaged);
  given.read("threads", options.threads);
  options.warn = [](const std::string& text) {
    with_gil([&] {
      if (PyErr_WarnFormat(PyExc_UserWarning, 2, "%s", text.c_str()) < 0) throw nb::python_error();
    });
  };
  return options;
}

std::int64_t pack_files(const NamedPaths& sources, const path& destination, nb::dict keywords) {
  const Options given(std::move(keywords));
  PackOptions options{.source = source_options(given), .writer = writer_options(given), .progress = on_progress(given)};
  return without_gil([&] { return pack(to_inputs(sources), destination, options).rows; });
}

std::int64_t export_file(const BoundDataset& data, const path& destination, nb::dict keywords) {
  const Options given(std::move(keywords));
  ExportOptions options{.progress = on_progress(given)};
  given.read("format", options.format);
  given.read("overwrite", options.overwrite);
  given.read("one_row", options.one_row);
  return without_gil([&] { return export_dataset(data.dataset, destination, options).rows; });
}

class BoundReader {
 public:
  BoundReader(const NamedPaths& sources, nb::dict keywords) {
    const SourceOptions options = source_options(Options(std::move(keywords)));
    without_gil([&] { reader_.emplace(to_inputs(sources), options); });
  }
  BoundReader(const BoundReader&) = delete;
  BoundReader& operator=(const BoundReader&) = delete;
  ~BoundReader() {
    quietly_without_gil([&] { reader_.reset(); });
  }

  // The next block's rows, as dicts. None at the end.
  nb::object next() {
    const std::optional<Columns> block = turnstile_.change([&] { return reader_->next(); });
    if (!block) return nb::none();
    nb::list rows;
    for (const auto& [name, column] : *block) {
      const nb::str key(name.data(), name.size());
      for (std::int64_t row = 0; row < column.size(); ++row) {
        if (row == rows.size()) rows.append(nb::dict());
        if (column.present(row)) rows[row][key] = to_numpy(column[row].clone());
      }
    }
    return rows;
  }

 private:
  Turnstile turnstile_;
  std::optional<SourceReader> reader_;
};

}  // namespace

void bind_files(nb::module_& module) {
  module.def("pack", &pack_files);
  module.def("export", &export_file);
  module.def("format_names", &format_names);
  module.def("export_format_names", &export_format_names);
  nb::class_<BoundReader>(module, "SourceReader")
      .def(nb::init<const NamedPaths&, nb::dict>())
      .def("next", &BoundReader::next);
  module.def("run", [](const std::vector<path>& arguments) {
    int status = 0;
    quietly_without_gil([&] { status = run({arguments.begin(), arguments.end()}); });  // It handles signals itself.
    return status;
  });
}

}  // namespace stoker::python
