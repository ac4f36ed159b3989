// The TFLite frontend.
#ifndef VMEXE_COMPILER_FRONTENDS_TFLITE_IMPORTER_H_
#define VMEXE_COMPILER_FRONTENDS_TFLITE_IMPORTER_H_

#include "compiler/frontends/frontend.h"
#include "compiler/ir/builder.h"

namespace vmexe {

bool IsTflite(const SourceModel& source);

// Defines the entry function of `module`, which `builder` must build into.
absl::Status ImportTflite(const SourceModel& source, const ImportOptions& options,
                          ir::Module& module, ir::Builder& builder);

// The supported operators, as the manual lists them.
std::string TfliteOperatorList();

}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_TFLITE_IMPORTER_H_
