#include "api/python/module.h"

#include <pybind11/numpy.h>

namespace py = pybind11;

namespace vmexe {
namespace python {

void Raise(vmexe_error_kind kind, const std::string& message) {
  const py::object type =
      py::module_::import("vmexe._errors").attr("BY_KIND")[vmexe_error_kind_name(kind)];
  py::set_error(type, Decode(message));
  throw py::error_already_set();
}

py::str Decode(const std::string& text) {
  return py::reinterpret_steal<py::str>(
      PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
}

}  // namespace python
}  // namespace vmexe

PYBIND11_MODULE(_native, module) {
  pybind11::dtype::of<float>();  // Binds to NumPy now, and not during the first load.
  module.attr("VERSION") = VMEXE_VERSION;
  vmexe::python::DefineCompile(module);
  vmexe::python::DefineSession(module);
}
