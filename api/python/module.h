// What the parts of the module vmexe._native share.

#ifndef VMEXE_API_PYTHON_MODULE_H_
#define VMEXE_API_PYTHON_MODULE_H_

#include <string>

#include "pybind11/pybind11.h"
#include "vmexe/vmexe.h"

namespace vmexe {
namespace python {

// Throws the package's exception of that kind. Needs the GIL.
[[noreturn]] void Raise(vmexe_error_kind kind, const std::string& message);

// Names come from models, and need not be UTF-8.
pybind11::str Decode(const std::string& text);

void DefineCompile(pybind11::module_& module);
void DefineSession(pybind11::module_& module);

}  // namespace python
}  // namespace vmexe

#endif  // VMEXE_API_PYTHON_MODULE_H_
