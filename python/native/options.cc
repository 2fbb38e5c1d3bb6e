#include "python/native/options.h"

#include <nanobind/stl/string_view.h>

#include "lib/tensor/message.h"
#include "python/native/values.h"

namespace stoker::python {
namespace {

Field to_field(nb::handle parts) {
  Field field{nb::cast<std::string>(parts[0]), to_dtype(parts[1]), {}, nb::cast<bool>(parts[3]), to_metadata(parts[4])};
  for (const nb::handle dim : parts[2]) field.shape.push_back(dim.is_none() ? kFree : nb::cast<std::int64_t>(dim));
  return field;
}

}  // namespace

void Options::read(const char* name, ByField<Number>& option) const {
  ByField<nb::object> values;
  read(name, values);
  for (const auto& [field, value] : values) {
    if (!nb::hasattr(value, "__float__") && !nb::hasattr(value, "__index__"))
      refuse(name, "; each field needs a number");
    option[field] = to_number(value);
  }
}

void Options::read(const char* name, std::optional<DType>& option) const {
  if (const nb::object value = get(name); !value.is_none()) option = to_dtype(value);
}

void Options::refuse(const char* name, std::string_view hint) const {
  const nb::str value(nb::module_::import_("reprlib").attr("repr")(get(name)));
  fail(ErrorCode::invalid_argument, name, " cannot be ", printable(value.c_str()), hint);
}

std::size_t Options::choose(const char* name, std::initializer_list<std::string_view> names) const {
  std::string chosen;
  nb::try_cast(get(name), chosen);
  const auto* found = std::ranges::find(names, chosen);
  if (found != names.end()) return found - names.begin();
  std::string hint = "; it is one of";
  for (const std::string_view known : names) hint += " " + in_quotes(known);
  refuse(name, hint);
}

Mode write_mode(const Options& given) {
  Mode mode = Mode::create;
  given.read("mode", mode, {"create", "append", "overwrite"});
  return mode;
}

WriterOptions writer_options(const Options& given) {
  WriterOptions options{.mode = write_mode(given)};
  given.read("shard_size", options.shard_size);
  given.read("threads", options.threads);
  options.metadata = to_metadata(given.get("metadata"));

  std::string compress = "none";
  given.read("compress", compress);
  options.compress = Compression::parse(compress);
  ByField<std::string> by_field;
  given.read("compress_fields", by_field);
  for (const auto& [field, text] : by_field) options.compress_fields[field] = Compression::parse(text);

  if (const nb::object fields = given.get("schema"); !fields.is_none()) {
    Schema& schema = options.schema.emplace();
    for (const nb::handle field : fields) schema.add(to_field(field));
  }
  return options;
}

DType to_dtype(nb::handle name) {
  const nb::str text(nb::module_::import_("stoker.dtypes").attr("dtype_name")(name));
  const std::optional<DType> dtype = dtype_named(text.c_str());
  if (!dtype) fail(ErrorCode::invalid_argument, in_quotes(text.c_str()), " is not a dtype that Stoker stores");
  return *dtype;
}

Metadata to_metadata(nb::handle metadata) {
  Metadata result;
  if (metadata.is_none()) return result;
  for (const nb::handle name : metadata) {
    const nb::object value = metadata[name];
    if (!nb::isinstance<nb::str>(name) || !(nb::isinstance<nb::str>(value) || nb::isinstance<nb::bytes>(value))) {
      fail(ErrorCode::invalid_argument, "metadata ", printable(nb::repr(name).c_str()),
           ": a name must be str, and its value str or bytes");
    }
    result[nb::cast<std::string>(name)] = to_tensor(value).text();
  }
  return result;
}

nb::dict from_metadata(const Metadata& metadata) {
  nb::dict result;
  for (const auto& [name, value] : metadata) result[nb::cast(name)] = nb::bytes(value.data(), value.size());
  return result;
}

nb::tuple from_field(const Field& field) {
  nb::list shape;
  for (const std::int64_t dim : field.shape) shape.append(dim == kFree ? nb::none() : nb::cast(dim));
  return nb::make_tuple(field.name, dtype_info(field.dtype).name, shape, field.optional, from_metadata(field.metadata));
}

nb::list from_schema(const Schema& schema) {
  nb::list fields;
  for (const Field& field : schema) fields.append(from_field(field));
  return fields;
}

}  // namespace stoker::python
