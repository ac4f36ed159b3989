// The ONNX frontend.
#ifndef VMEXE_COMPILER_FRONTENDS_ONNX_IMPORTER_H_
#define VMEXE_COMPILER_FRONTENDS_ONNX_IMPORTER_H_

#include <string>

#include "compiler/frontends/frontend.h"

namespace vmexe {

// Defines the entry function of `module`, which `builder` must build into.
absl::Status ImportOnnx(const SourceModel& source, const ImportOptions& options, ir::Module& module,
                        ir::Builder& builder);

// The supported operators, as the tables of the manual.
std::string OnnxOperatorTables();

}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_ONNX_IMPORTER_H_
