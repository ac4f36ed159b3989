#include "compiler/passes/passes.h"

namespace vmexe {
namespace ir {

absl::Status Optimize(Module& module) {
  RemoveDeadCode(module);
  for (const auto pass : {PropagateLayouts, FoldChannelAffines, FuseElementwise}) {
    VMEXE_ASSIGN_OR_RETURN(module, pass(module));
  }
  SinkIntegers(module);
  PackWeights(module);
  return absl::OkStatus();
}

}  // namespace ir
}  // namespace vmexe
