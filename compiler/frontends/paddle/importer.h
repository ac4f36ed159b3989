// The Paddle frontend.
#ifndef VMEXE_COMPILER_FRONTENDS_PADDLE_IMPORTER_H_
#define VMEXE_COMPILER_FRONTENDS_PADDLE_IMPORTER_H_

#include "compiler/frontends/frontend.h"
#include "compiler/ir/builder.h"

namespace vmexe {

bool IsPaddle(const SourceModel& source);

// Defines the entry function of `module`, which `builder` must build into.
absl::Status ImportPaddle(const SourceModel& source, const ImportOptions& options,
                          ir::Module& module, ir::Builder& builder);

// The supported operators, as the manual lists them.
std::string PaddleOperatorList();

}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_PADDLE_IMPORTER_H_
