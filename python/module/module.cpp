#include "module.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstring>

#include "nearkin/devices.hpp"
#include "nearkin/error.hpp"
#include "waiting.hpp"

namespace nearkin::python {
namespace {

// A message may quote bytes of a file, which need not be UTF-8.
void raise(PyObject* type, const char* message) {
  const nb::object text = nb::steal(
      PyUnicode_DecodeUTF8(message, static_cast<Py_ssize_t>(std::strlen(message)), "replace"));
  PyErr_SetObject(type, text.ptr());
}

void bind_errors(nb::module_& module) {
  PyObject* const type = PyErr_NewExceptionWithDoc(
      "nearkin.Error", "Bad input, or a failure of a file or a device.",
      nb::make_tuple(nb::handle(PyExc_ValueError), nb::handle(PyExc_RuntimeError)).ptr(), nullptr);
  module.attr("Error") = nb::handle(type);
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* error_type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const OutOfMemory& error) {
          raise(PyExc_MemoryError, error.what());
        } catch (const Error& error) {
          raise(static_cast<PyObject*>(error_type), error.what());
        }
      },
      type);
}

nb::list list_devices() {
  using namespace nb::literals;
  const auto make_dict = nb::builtins()["dict"];
  std::vector<BackendInfo> backends;
  without_gil([&] { backends = devices(); });
  nb::list listed;
  for (const BackendInfo& backend : backends) {
    nb::list found;
    for (const DeviceInfo& info : backend.devices) {
      found.append(make_dict("index"_a = info.index, "name"_a = info.name, "is_gpu"_a = info.is_gpu,
                             "memory_bytes"_a = info.memory_bytes, "kernels"_a = info.kernels));
    }
    listed.append(nb::make_tuple(name_of(backend.backend), found, backend.reason));
  }
  return listed;
}

}  // namespace
}  // namespace nearkin::python

NB_MODULE(_core, module) {
  using namespace nearkin::python;
  // Objects that a daemon thread or a notebook still holds at exit are no leak.
  nb::set_leak_warnings(false);
  module.attr("version") = NEARKIN_VERSION;
  module.def("devices", list_devices);
  bind_errors(module);
  bind_matrices(module);
  bind_graphs(module);
  bind_finished_graphs(module);
  bind_clusters(module);
  bind_parts(module);
  bind_files(module);
  bind_extras(module);
  bind_command(module);
  bind_ops(module);
}
