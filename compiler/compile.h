// From a source model to the IR that code generation takes.
#ifndef VMEXE_COMPILER_COMPILE_H_
#define VMEXE_COMPILER_COMPILE_H_

#include "compiler/frontends/frontend.h"
#include "compiler/ir/graph.h"

namespace vmexe {

struct CompileOptions {
  ImportOptions import;
  bool optimize = true;
};

absl::StatusOr<ir::Module> CompileToIr(const SourceModel& source, const CompileOptions& options);

}  // namespace vmexe

#endif  // VMEXE_COMPILER_COMPILE_H_
