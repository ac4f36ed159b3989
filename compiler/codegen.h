// From IR to bytecode.
#ifndef VMEXE_COMPILER_CODEGEN_H_
#define VMEXE_COMPILER_CODEGEN_H_

#include "bytecode/program.h"
#include "compiler/ir/graph.h"

namespace vmexe {

// Every tensor is released at its last use on each path, and a call whose results
// a function returns unchanged becomes a tail call.
Program GenerateCode(const ir::Module& module);

}  // namespace vmexe

#endif  // VMEXE_COMPILER_CODEGEN_H_
