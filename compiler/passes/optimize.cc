#include "compiler/passes/passes.h"

namespace vmexe {
namespace ir {

absl::Status Optimize(Module& module, Precision precision, const Progress& progress) {
  progress("optimizing", 0);
  RemoveDeadCode(module);
  for (const auto pass :
       {LimitSuppression, FuseAttention, PropagateLayouts, FoldChannelAffines, FoldScaling}) {
    VMEXE_ASSIGN_OR_RETURN(module, pass(module));
  }
  FoldWeights(module, progress);
  progress("fusing", 0);
  for (const auto pass : {HoistProducts, FuseElementwise, FuseConvBlocks, AbsorbTransposes}) {
    VMEXE_ASSIGN_OR_RETURN(module, pass(module));
  }
  if (precision == Precision::kBfloat16) {
    VMEXE_ASSIGN_OR_RETURN(module, RoundWeights(module));
  }
  FoldWeights(module, progress);
  SinkIntegers(module);
  PackWeights(module, progress);
  return absl::OkStatus();
}

}  // namespace ir
}  // namespace vmexe
