#include <array>
#include <string>

#include "python/native/arrays.h"
#include "python/native/bindings.h"
#include "stoker/error.h"

namespace stoker::python {
namespace {

// In the order of ErrorCode.
constexpr std::array kCodes{"invalid_argument", "out_of_range", "mismatch",    "not_found",
                            "already_exists",   "corrupt",      "unsupported", "limit",
                            "locked",           "replaced",     "io"};
static_assert(kCodes.size() == static_cast<std::size_t>(ErrorCode::io) + 1);

void translate(const std::exception_ptr& exception, void* make_error) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    const std::string text = error.what();
    const nb::object raised = nb::handle(static_cast<PyObject*>(make_error))(
        nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace")),
        kCodes.at(static_cast<std::size_t>(error.code())));
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  } catch (const Raised& raised) {
    PyErr_SetObject(nb::handle(raised.value.get()).type().ptr(), raised.value.get());
  } catch (const InterpreterExiting&) {
    PyErr_SetNone(PyExc_SystemExit);  // Ends a daemon thread without a traceback.
  }
}

void bind_all(nb::module_& module) {
  nb::set_leak_warnings(false);  // A daemon thread may hold a loader to the end.
  import_numpy();
  nb::object make_error = nb::module_::import_("stoker.errors").attr("error");
  nb::register_exception_translator(translate, make_error.release().ptr());
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(&Callback::close));

  bind_batch(module);
  bind_dataset(module);
  bind_stages(module);
  bind_profile(module);
  bind_loader(module);
  bind_writer(module);
  bind_maintenance(module);
  bind_files(module);
  bind_tensor_proto(module);
}

}  // namespace
}  // namespace stoker::python

NB_MODULE(_native, module) { stoker::python::bind_all(module); }
