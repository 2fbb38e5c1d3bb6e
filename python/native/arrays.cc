#include "python/native/arrays.h"

#define NPY_NO_DEPRECATED_API NPY_1_23_API_VERSION
#include <numpy/arrayobject.h>

#include <array>
#include <map>

#include "lib/tensor/bits.h"
#include "lib/tensor/message.h"

namespace stoker::python {
namespace {

nb::object checked(void* object) {
  if (object == nullptr) throw nb::python_error();
  return nb::steal(static_cast<PyObject*>(object));
}

PyArrayObject* as_array(nb::handle array) { return reinterpret_cast<PyArrayObject*>(array.ptr()); }

// A new reference, since NumPy's constructors take one over.
PyArray_Descr* descriptor(DType dtype) {
  static std::array<nb::handle, 256> known;
  nb::handle& found = known[static_cast<std::size_t>(dtype)];
  if (!found.is_valid()) {
    const std::string_view name = is_text(dtype) ? "object" : dtype_info(dtype).name;
    found = nb::module_::import_("stoker.dtypes").attr("numpy_dtype")(nb::str(name.data(), name.size())).release();
  }
  return reinterpret_cast<PyArray_Descr*>(found.inc_ref().ptr());
}

nb::object new_array(const Tensor& like, void* data = nullptr, int flags = 0) {
  return checked(PyArray_NewFromDescr(&PyArray_Type, descriptor(like.dtype()), static_cast<int>(like.shape().rank()),
                                      like.shape().begin(), nullptr, data, flags, nullptr));
}

nb::object text_object(const Tensor& tensor, std::int64_t index) {
  const std::string_view text = tensor.text(index);
  const auto make = tensor.dtype() == DType::string ? PyUnicode_FromStringAndSize : PyBytes_FromStringAndSize;
  return checked(make(text.data(), std::ssize(text)));  // NOLINT(bugprone-suspicious-stringview-data-usage)
}

nb::object copied_array(const Tensor& tensor) {
  nb::object array = new_array(tensor);
  void* data = PyArray_DATA(as_array(array));
  const std::byte* bytes = tensor.bytes().data();
  for (std::int64_t i = 0, size = tensor.size(); i < size; ++i) {
    if (is_text(tensor.dtype())) {
      Py_XSETREF(static_cast<PyObject**>(data)[i], text_object(tensor, i).release().ptr());
    } else {
      static_cast<std::uint8_t*>(data)[i] = load_nibble(bytes, i);
    }
  }
  return array;
}

bool is_laid_out_as_tensor(nb::handle value) {
  return PyArray_Check(value.ptr()) && PyArray_IS_C_CONTIGUOUS(as_array(value)) &&
         PyArray_ISNOTSWAPPED(as_array(value));
}

}  // namespace

void import_numpy() {
  if (_import_array() < 0) throw nb::python_error();
}

nb::object to_ndarray(const Tensor& tensor) {
  const std::span<const std::byte> bytes = tensor.bytes();
  if (bytes.empty() || dtype_info(tensor.dtype()).bits < 8) {
    nb::object array = copied_array(tensor);
    if (!tensor.writable() && !is_text(tensor.dtype())) PyArray_CLEARFLAGS(as_array(array), NPY_ARRAY_WRITEABLE);
    return array;
  }
  nb::object array =
      new_array(tensor, const_cast<std::byte*>(bytes.data()), tensor.writable() ? NPY_ARRAY_WRITEABLE : 0);
  nb::capsule owner(new Blob(tensor.owner()), [](void* blob) noexcept { delete static_cast<Blob*>(blob); });
  if (PyArray_SetBaseObject(as_array(array), owner.release().ptr()) < 0) throw nb::python_error();
  return array;
}

nb::object to_numpy(const Tensor& tensor) {
  if (tensor.shape().rank() > 0) return to_ndarray(tensor);
  if (is_text(tensor.dtype())) return text_object(tensor, 0);
  return checked(PyArray_Return(as_array(to_ndarray(tensor).release())));
}

bool is_numpy(nb::handle value) { return PyArray_CheckExact(value.ptr()) || PyArray_IsScalar(value.ptr(), Generic); }

DType numpy_dtype(nb::handle value) {
  const nb::object type = PyArray_Check(value.ptr())
                              ? nb::borrow(reinterpret_cast<PyObject*>(PyArray_DESCR(as_array(value))))
                              : checked(PyArray_DescrFromScalar(value.ptr()));
  const auto* descr = reinterpret_cast<PyArray_Descr*>(type.ptr());
  if (descr->type_num == NPY_OBJECT) return {};
  if (descr->type_num == NPY_STRING) return DType::bytes;
  if (descr->type_num == NPY_UNICODE || descr->type_num == NPY_VSTRING) return DType::string;

  static std::map<int, DType> known;  // NumPy works out a name in Python.
  if (const auto found = known.find(descr->type_num); found != known.end()) return found->second;
  const nb::str name(type.attr("name"));
  const std::optional<DType> dtype = dtype_named(name.c_str());
  if (!dtype) fail(ErrorCode::unsupported, "NumPy's dtype ", printable(nb::str(type).c_str()), " is not supported");
  return known[descr->type_num] = *dtype;
}

bool is_shared_as_is(nb::handle value) {
  return is_numpy(value) && is_laid_out_as_tensor(value) && PyArray_ISNUMBER(as_array(value));
}

Tensor from_numpy(nb::handle value) {
  const DType dtype = numpy_dtype(value);
  // A broadcast array may be far past the limit, and must be refused before it is copied.
  if (PyArray_Check(value.ptr())) byte_size(dtype, {PyArray_SIZE(as_array(value))});
  const nb::object holder =
      is_laid_out_as_tensor(value)
          ? nb::borrow(value)
          : checked(PyArray_FromAny(value.ptr(), descriptor(dtype), 0, 0, NPY_ARRAY_C_CONTIGUOUS, nullptr));
  PyArrayObject* array = as_array(holder);
  Shape shape(std::span<const std::int64_t>(PyArray_DIMS(array), PyArray_NDIM(array)));
  const std::span bytes(static_cast<std::byte*>(PyArray_DATA(array)), PyArray_NBYTES(array));

  if (dtype_info(dtype).bits == 4) {
    Tensor packed = Tensor::zeros(dtype, std::move(shape));
    std::byte* nibbles = packed.mutable_bytes().data();
    for (std::int64_t i = 0; i < std::ssize(bytes); ++i) store_nibble(nibbles, i, std::to_integer<unsigned>(bytes[i]));
    return packed;
  }
  Blob owner(share(holder));
  if (PyArray_ISWRITEABLE(array)) return {dtype, std::move(shape), bytes, std::move(owner)};
  return {dtype, std::move(shape), std::span<const std::byte>(bytes), std::move(owner)};
}

}  // namespace stoker::python
