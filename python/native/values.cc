#include "python/native/values.h"

#include <cmath>
#include <vector>

#include "lib/tensor/message.h"
#include "python/native/arrays.h"
#include "stoker/limits.h"

namespace stoker::python {
namespace {

bool is_list(nb::handle value) { return PyList_Check(value.ptr()) || PyTuple_Check(value.ptr()); }

// DType{} unless the value is one of Python's own scalars.
DType literal_dtype(nb::handle value) {
  PyObject* object = value.ptr();
  if (PyBool_Check(object)) return DType::boolean;
  if (PyLong_Check(object)) {
    int overflow = 0;
    PyLong_AsLongLongAndOverflow(object, &overflow);
    return overflow > 0 ? DType::uint64 : DType::int64;
  }
  if (PyFloat_CheckExact(object)) return DType::float64;
  if (PyUnicode_Check(object)) return DType::string;
  if (PyBytes_Check(object) || PyByteArray_Check(object)) return DType::bytes;
  if (PyComplex_CheckExact(object)) return DType::complex128;
  return {};
}

// Where neither holds the other the result is `a`, which `b` then fails to fit.
DType wider(DType a, DType b) {
  constexpr std::array kOrder{DType::int64, DType::uint64, DType::float64, DType::complex128};
  const auto* later = std::ranges::find(kOrder, b);
  return a == DType{} || (later != kOrder.end() && std::ranges::find(kOrder, a) < later) ? b : a;
}

[[noreturn]] void misfit(nb::handle value, DType dtype, std::string_view advice = "") {
  const nb::str text(nb::module_::import_("reprlib").attr("repr")(value));
  fail(ErrorCode::mismatch, printable(text.c_str()), " does not fit ", dtype, advice);
}

std::string_view text_of(nb::handle value, DType dtype) {
  PyObject* object = value.ptr();
  if (literal_dtype(value) != dtype) misfit(value, dtype);
  if (PyBytes_Check(object)) return {PyBytes_AS_STRING(object), static_cast<std::size_t>(Py_SIZE(object))};
  if (PyByteArray_Check(object)) return {PyByteArray_AS_STRING(object), static_cast<std::size_t>(Py_SIZE(object))};
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(object, &size);
  if (text == nullptr) {
    PyErr_Clear();
    fail(ErrorCode::mismatch, "a str with a lone surrogate is not UTF-8; encode it, and store the bytes");
  }
  return {text, static_cast<std::size_t>(size)};
}

bool write_exactly(DType dtype, std::byte* array, std::int64_t index, const Number& number, bool rounds) {
  if (!write_number(dtype, array, index, number)) return false;
  const bool real = std::holds_alternative<double>(number.value);
  if (dtype_info(dtype).kind != DTypeKind::floating || (real && (rounds || dtype == DType::float64))) return true;
  const auto exact = [](const Number& x) { return std::visit([](auto y) -> long double { return y; }, x.value); };
  return exact(read_number(dtype, array, index)) == exact(number) || std::isnan(number.as_double());
}

bool write_literal(nb::handle value, const LiteralType& type, std::byte* array, std::int64_t index) {
  const DType given = literal_dtype(value);
  if (is_text(given) || (given == DType::boolean) != (type.dtype == DType::boolean)) return false;
  if (dtype_info(type.dtype).kind != DTypeKind::complex) {
    return given != DType::complex128 && write_exactly(type.dtype, array, index, to_number(value), type.rounds);
  }
  const DType part = type.dtype == DType::complex64 ? DType::float32 : DType::float64;
  const bool complex = given == DType::complex128;
  return write_exactly(part, array, 2 * index, complex ? PyComplex_RealAsDouble(value.ptr()) : to_number(value),
                       type.rounds) &&
         write_exactly(part, array, 2 * index + 1, complex ? PyComplex_ImagAsDouble(value.ptr()) : 0.0, type.rounds);
}

// Nested lists of Python's own scalars. Reading them runs no Python code, so they cannot change meanwhile.
struct Literal {
  // False if an array lies among them.
  bool add(nb::handle value, std::size_t depth = 0) {
    if (!is_list(value)) {
      if (value.is_none()) fail(ErrorCode::mismatch, "a list holds None; to keep it, write an Arrow table");
      const DType own = literal_dtype(value);
      if (own == DType{}) return false;
      if (depth != shape.rank()) jagged();
      dtype = wider(dtype, own);
      items.push_back(value);
      return true;
    }
    const std::span children(PySequence_Fast_ITEMS(value.ptr()), PySequence_Fast_GET_SIZE(value.ptr()));
    if (depth == kMaxRank) fail(ErrorCode::limit, "lists are nested more than ", kMaxRank, " deep");
    if (depth == shape.rank() && items.empty()) shape.push_back(std::ssize(children));
    if (depth >= shape.rank() || shape[depth] != std::ssize(children)) jagged();
    return std::ranges::all_of(children, [&](PyObject* child) { return add(child, depth + 1); });
  }

  [[noreturn]] static void jagged() {
    fail(ErrorCode::mismatch, "the inner lists differ in length; pad them, or write an Arrow table to keep them so");
  }

  Tensor tensor(const LiteralType& asked) const {
    const LiteralType type = asked.dtype == DType{} ? LiteralType{dtype, asked.rounds} : asked;
    if (type.dtype == DType{}) {
      fail(ErrorCode::mismatch, "an empty list has no dtype; give an empty array, or name the field in `schema`");
    }
    const Shape& dims = items.empty() && shape.rank() == 1 ? type.empty : shape;
    if (is_text(type.dtype)) {
      std::vector<std::string_view> texts;
      texts.reserve(items.size());
      for (const nb::handle item : items) texts.push_back(text_of(item, type.dtype));
      return Tensor::of_texts(texts, dims, type.dtype);
    }
    Tensor result = Tensor::zeros(type.dtype, dims);
    std::byte* array = result.mutable_bytes().data();
    for (std::int64_t i = 0; i < std::ssize(items); ++i) {
      if (write_literal(items[i], type, array, i)) continue;
      const bool would_round = write_literal(items[i], {type.dtype, true}, array, i);
      misfit(items[i], type.dtype, would_round ? "; to round it, name the field in `schema`" : "");
    }
    return result;
  }

  Shape shape;
  DType dtype{};
  std::vector<nb::handle> items;
};

nb::object as_numpy(nb::handle value) {
  static const nb::handle convert = nb::object(nb::module_::import_("stoker.arrays").attr("as_numpy")).release();
  return is_numpy(value) ? nb::borrow(value) : convert(value);
}

}  // namespace

Tensor to_tensor(nb::handle value, const LiteralType& type) {
  if (value.is_none()) return {};
  if (Literal literal; literal.add(value)) return literal.tensor(type);

  const nb::object array = as_numpy(value);
  const DType dtype = numpy_dtype(array);
  if (dtype != DType{} && !is_text(dtype)) return from_numpy(array);
  Shape shape;
  for (const nb::handle dim : array.attr("shape")) shape.push_back(nb::cast<std::int64_t>(dim));
  const nb::object items = array.attr("tolist")();
  if (!is_list(items) && literal_dtype(items) == DType{}) misfit(items, DType::bytes);
  const Tensor tensor = to_tensor(items, dtype == DType{} ? type : LiteralType{dtype});
  return shape.size() == 0 ? tensor.reshape(shape) : tensor;  // A list forgets what follows an empty dimension.
}

LiteralType literal_type_beside(DType dtype, const Shape& shape) {
  LiteralType type{dtype};
  for (std::size_t axis = 1; axis < shape.rank(); ++axis) type.empty.push_back(shape[axis] == kFree ? 0 : shape[axis]);
  return type;
}

// A value that does not fit is reported when its row is written.
LiteralType common_type(nb::handle values) {
  LiteralType type;
  for (const nb::handle value : values) {
    try {
      Literal literal;
      if (!value.is_none() && !literal.add(value)) {
        const Tensor array = to_tensor(value);
        return literal_type_beside(array.dtype(), array.shape());
      }
      if (type.dtype == DType{}) type = literal_type_beside(literal.dtype, literal.shape);
      type.dtype = wider(type.dtype, literal.dtype);
    } catch (const Error&) {
      continue;
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_Exception)) throw;
    }
  }
  return type;
}

TensorExampleVector to_examples(nb::handle values) {
  LiteralType type = common_type(values);
  type.rounds = true;
  TensorExampleVector examples;
  for (const nb::handle value : values) examples.push_back(to_tensor(value, type));
  return examples;
}

Number to_number(nb::handle value) {
  if (!PyLong_Check(value.ptr())) {
    if (!PyFloat_Check(value.ptr()) && nb::hasattr(value, "item")) return to_number(value.attr("item")());
    return static_cast<double>(nb::float_(value));
  }
  int overflow = 0;
  const std::int64_t small = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
  if (overflow == 0) return small;
  const std::uint64_t large = PyLong_AsUnsignedLongLong(value.ptr());
  if (PyErr_Occurred() == nullptr) return large;
  PyErr_Clear();
  fail(ErrorCode::mismatch, "an integer does not fit in 64 bits");
}

}  // namespace stoker::python
