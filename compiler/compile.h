// From a source model to an executable.
#ifndef VMEXE_COMPILER_COMPILE_H_
#define VMEXE_COMPILER_COMPILE_H_

#include <string>
#include <vector>

#include "compiler/frontends/frontend.h"
#include "compiler/ir/graph.h"
#include "compiler/passes/passes.h"
#include "compiler/progress.h"

namespace vmexe {

struct CompileOptions {
  ImportOptions import;
  bool optimize = true;
  ir::Precision precision = ir::Precision::kFloat32;
  Progress progress = IgnoreProgress;
};

absl::StatusOr<ir::Module> CompileToIr(const SourceModel& source, const CompileOptions& options);

// The verified bytecode.
absl::StatusOr<Program> Assemble(const ir::Module& module);

// Refuses to replace the source.
absl::Status WriteExecutable(const Program& program, const std::string& path,
                             const SourceModel& source);

// For ImportOptions::parameters, from a .npz file.
absl::StatusOr<std::vector<NamedTensor>> ReadParameters(const std::string& path);

}  // namespace vmexe

#endif  // VMEXE_COMPILER_COMPILE_H_
