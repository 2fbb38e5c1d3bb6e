#pragma once

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <initializer_list>
#include <string_view>

#include "python/native/gil.h"
#include "stoker/batch.h"
#include "stoker/writer.h"

namespace stoker::python {

// Keyword arguments on their way into a struct of options. One that is missing or None keeps its default.
// One that cannot be converted is an error that names it.
class Options {
 public:
  explicit Options(nb::dict values) : values_(std::move(values)) {}

  nb::object get(const char* name) const { return values_.get(name, nb::none()); }

  template <typename T>
  void read(const char* name, T& option) const {
    const nb::object value = get(name);
    if (!value.is_none() && !nb::try_cast(value, option)) refuse(name, form_of(option));
  }
  void read(const char* name, ByField<Number>& option) const;
  void read(const char* name, std::optional<DType>& option) const;

  // `names` are those of the enumerators, in order.
  template <typename Enum>
  void read(const char* name, Enum& option, std::initializer_list<std::string_view> names) const {
    if (!get(name).is_none()) option = static_cast<Enum>(choose(name, names));
  }

  [[noreturn]] void refuse(const char* name, std::string_view hint = {}) const;

 private:
  static std::string_view form_of(const auto& /*option*/) { return {}; }
  static std::string_view form_of(bool /*option*/) { return "; it is True or False"; }
  template <typename T>
  static std::string_view form_of(const std::vector<T>& /*option*/) {
    return "; it is a list";
  }
  template <typename T>
  static std::string_view form_of(const ByField<T>& /*option*/) {
    return "; it is a dict, by the names of fields";
  }

  std::size_t choose(const char* name, std::initializer_list<std::string_view> names) const;

  nb::dict values_;
};

// For CollateOptions and LoaderOptions.
template <typename T>
void read_collation(const Options& given, T& options) {
  given.read("collate", options.collate, {"views", "stack"});
  given.read("pad", options.pad);
  given.read("pad_to", options.pad_to);
  given.read("pad_multiple", options.pad_multiple);
  given.read("pad_side", options.pad_side, {"right", "left"});
  given.read("flat", options.flat);
  given.read("fill", options.fill);
}

WriterOptions writer_options(const Options& given);
Mode write_mode(const Options& given);

DType to_dtype(nb::handle name);
// Values are bytes or str.
Metadata to_metadata(nb::handle metadata);
nb::dict from_metadata(const Metadata& metadata);
// (name, dtype, shape, optional, metadata), with None for a free dimension.
nb::tuple from_field(const Field& field);
nb::list from_schema(const Schema& schema);

}  // namespace stoker::python
