#include "stoker/writer.h"

#include <nanobind/stl/filesystem.h>

#include "datasets/format/blocks.h"
#include "lib/tensor/message.h"
#include "python/native/arrays.h"
#include "python/native/arrow.h"
#include "python/native/bindings.h"
#include "python/native/dataset.h"
#include "python/native/options.h"
#include "python/native/turnstile.h"
#include "python/native/values.h"
#include "stoker/limits.h"

namespace stoker::python {
namespace {

// About the most that is converted at a time, which bounds both memory and the delay of Ctrl-C.
constexpr std::uint64_t kBlockBytes = std::uint64_t{16} << 20;
constexpr std::int64_t kBlockRows = 1 << 16;

class BoundWriter {
 public:
  BoundWriter(const std::filesystem::path& path, nb::dict keywords) : path_(path) {
    WriterOptions options = writer_options(Options(std::move(keywords)));
    declared_ = options.schema.has_value();
    without_gil([&] { writer_.emplace(path, std::move(options)); });
  }
  BoundWriter(const BoundWriter&) = delete;
  BoundWriter& operator=(const BoundWriter&) = delete;
  ~BoundWriter() {
    quietly_without_gil([&] { writer_.reset(); });
  }

  void append_row(nb::handle row) {
    const Turnstile::Turn turn(turnstile_);
    std::vector<std::pair<std::string, Tensor>> values;
    add_values(row, "", values);
    without_gil([&] { writer().append_row(values); });
  }

  // Each column is a list of values or an array of numbers, and has `rows` rows.
  void append_columns(const nb::dict& given, std::int64_t rows, bool then_commit) {
    const Turnstile::Turn turn(turnstile_);
    if (rows > kMaxRows - writer().size())
      fail(ErrorCode::limit, path_, ": a dataset may have at most ", kMaxRows, " rows");
    Columns columns;
    std::vector<nb::object> sources;
    std::vector<LiteralType> types;
    std::uint64_t array_bytes = 1;
    for (const auto [name, source] : given) {
      columns.emplace_back(field_name(name, writer().size()), Column());
      sources.push_back(nb::borrow(source));
      types.push_back(literal_type(columns.back().first));
      if (is_numpy(source)) {
        array_bytes += nb::cast<std::uint64_t>(source.attr("nbytes")) / std::max<std::int64_t>(rows, 1);
      } else if (types.back().dtype == DType{}) {
        types.back() = common_type(source);
      }
    }
    // The writer takes whole shards straight from arrays that need no converting.
    const std::uint64_t block_bytes = std::ranges::all_of(sources, is_shared_as_is) ? kMaxTensorBytes / 2 : kBlockBytes;
    std::int64_t first = 0;
    do {
      const std::int64_t most = std::min<std::int64_t>(rows - first, block_bytes / array_bytes + 1);
      const std::int64_t count = fill_from_lists(sources, types, first, most, columns);
      for (std::size_t i = 0; i < columns.size(); ++i) {
        if (!is_numpy(sources[i])) continue;
        at(writer().size(), columns[i].first,
           [&] { columns[i].second = Column::stacked(to_tensor(sources[i][nb::slice(first, first + count)])); });
      }
      const bool commits = then_commit && first + count == rows;
      without_gil([&] { return commits ? writer().commit(columns) : writer().append_columns(columns); });
      for (auto& [name, column] : columns) column.clear();
      first += count;
      if (first < rows && PyErr_CheckSignals() != 0) throw nb::python_error();
    } while (first < rows);
  }

  // The writer would say so too, but only once they were all converted.
  void check_field_count(std::size_t count) const {
    if (count > kMaxFields) fail(ErrorCode::limit, path_, ": a dataset may have at most ", kMaxFields, " fields");
  }

  template <typename Work>
  auto change(Work&& work) {
    return turnstile_.change([&] { return work(writer()); });
  }

  void close(bool commit) {
    turnstile_.change([&] {
      if (commit) writer().commit();
      writer_.reset();
    });
  }

 private:
  Writer& writer() {
    if (!writer_) fail(ErrorCode::invalid_argument, path_, ": the writer is closed");
    return *writer_;
  }

  template <typename Convert>
  void at(std::int64_t row, std::string_view field, Convert&& convert) const {
    try {
      convert();
    } catch (const Error& error) {
      fail(error.code(), path_, ": row ", row, ", field ", in_quotes(field), ": ", error.what());
    } catch (nb::python_error& error) {
      const nb::object ours = nb::module_::import_("stoker.errors").attr("Error");
      if (!error.matches(ours) && !error.matches(PyExc_TypeError) && !error.matches(PyExc_ValueError)) throw;
      fail(ErrorCode::mismatch, path_, ": row ", row, ", field ", in_quotes(field), ": ",
           printable(nb::str(error.value()).c_str()));
    }
  }

  std::string field_name(nb::handle key, std::int64_t row) const {
    std::string name;
    if (!nb::try_cast(key, name)) {
      fail(ErrorCode::mismatch, path_, ": row ", row, ": the field name ", printable(nb::repr(key).c_str()),
           " is not a str that UTF-8 can hold");
    }
    return name;
  }

  LiteralType literal_type(std::string_view name) {
    const Schema& schema = writer().schema();
    const std::optional<std::size_t> index = schema.find(name);
    if (!index) return {};
    LiteralType type = literal_type_beside(schema[*index].dtype, schema[*index].shape);
    type.rounds = declared_;
    return type;
  }

  void add_values(nb::handle row, const std::string& prefix, std::vector<std::pair<std::string, Tensor>>& values) {
    if (prefix.size() > kMaxNameBytes)
      fail(ErrorCode::limit, path_, ": row ", writer().size(), " is nested too deeply");
    check_field_count(values.size() + nb::len(row));
    for (const nb::handle key : row) {
      const nb::object value = row[key];
      const std::string name = prefix + field_name(key, writer().size());
      if (nb::isinstance<nb::dict>(value)) {
        add_values(value, name + ".", values);
      } else {
        at(writer().size(), name, [&] { values.emplace_back(name, to_tensor(value, literal_type(name))); });
      }
    }
  }

  // Returns how many rows it took.
  std::int64_t fill_from_lists(const std::vector<nb::object>& sources, const std::vector<LiteralType>& types,
                               std::int64_t first, std::int64_t most, Columns& columns) {
    if (std::ranges::all_of(sources, is_numpy)) return most;
    std::int64_t count = 0;
    for (std::uint64_t bytes = 0; count < std::min(most, kBlockRows) && bytes < kBlockBytes; ++count) {
      bytes = 0;
      for (std::size_t i = 0; i < columns.size(); ++i) {
        if (is_numpy(sources[i])) continue;
        Column& column = columns[i].second;
        at(writer().size() + count, columns[i].first,
           [&] { column.push_back(to_tensor(sources[i][first + count], types[i])); });
        bytes += column.bytes().size();
      }
    }
    return count;
  }

  std::filesystem::path path_;
  bool declared_ = false;
  Turnstile turnstile_;
  std::optional<Writer> writer_;
};

}  // namespace

void bind_writer(nb::module_& module) {
  nb::class_<BoundWriter>(module, "Writer")
      .def(nb::init<const std::filesystem::path&, nb::dict>())
      .def("append_row", &BoundWriter::append_row)
      .def("append_columns", &BoundWriter::append_columns)
      .def("check_field_count", &BoundWriter::check_field_count)
      .def("append_arrow",
           [](BoundWriter& self, const nb::capsule& capsule) {
             self.change([stream = stream_in(capsule)](Writer& writer) { append_arrow(writer, stream); });
           })
      .def("append_dataset",
           [](BoundWriter& self, const BoundDataset& source) {
             self.change([&](Writer& writer) { append_dataset(writer, source.dataset); });
           })
      .def("close", &BoundWriter::close)
      .def("size", [](BoundWriter& self) { return self.change([](Writer& writer) { return writer.size(); }); })
      .def("schema",
           [](BoundWriter& self) { return from_schema(self.change([](Writer& writer) { return writer.schema(); })); })
      .def(
          "set_metadata",
          [](BoundWriter& self, const std::optional<std::string>& field, const nb::dict& given) {
            self.change([&, metadata = to_metadata(given)](Writer& writer) {
              for (const auto& [name, value] : metadata) {
                field ? writer.set_field_metadata(*field, name, value) : writer.set_metadata(name, value);
              }
            });
          },
          nb::arg("field").none(), nb::arg("metadata"));
}

}  // namespace stoker::python
