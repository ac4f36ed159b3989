// The IR as text, for `vmc --emit ir`.
#ifndef VMEXE_COMPILER_IR_PRINTER_H_
#define VMEXE_COMPILER_IR_PRINTER_H_

#include <string>

#include "compiler/ir/graph.h"

namespace vmexe {
namespace ir {

std::string ToString(const Module& module);

}  // namespace ir
}  // namespace vmexe

#endif  // VMEXE_COMPILER_IR_PRINTER_H_
