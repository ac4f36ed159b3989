// The frontend for Relay text.
#ifndef VMEXE_COMPILER_FRONTENDS_RELAY_IMPORTER_H_
#define VMEXE_COMPILER_FRONTENDS_RELAY_IMPORTER_H_

#include "compiler/frontends/frontend.h"

namespace vmexe {

// By its extension, or by how its text begins.
bool IsRelay(const SourceModel& model);

// Defines the functions of `module`, which `builder` must build into.
absl::Status ImportRelay(const SourceModel& model, const ImportOptions& options, ir::Module& module,
                         ir::Builder& builder);

}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_RELAY_IMPORTER_H_
