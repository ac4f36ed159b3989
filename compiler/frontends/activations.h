// Activations that several frontends spell out in the same way.
#ifndef VMEXE_COMPILER_FRONTENDS_ACTIVATIONS_H_
#define VMEXE_COMPILER_FRONTENDS_ACTIVATIONS_H_

#include "compiler/ir/term.h"

namespace vmexe {

inline ir::Term Elu(ir::Term x, float alpha) {
  return Max(x, 0) + Min(x, 0).Apply(Fn::kExpm1) * alpha;
}

inline ir::Term HardSigmoid(ir::Term x, float alpha, float beta) {
  return Clip(x.Apply(Fn::kMultiplyAdd, {alpha, beta}), 0, 1);
}

inline ir::Term Softsign(ir::Term x) { return x / (Abs(x) + 1); }

inline ir::Term ThresholdedRelu(ir::Term x, float alpha) { return (x > alpha).Where(x, 0); }

}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_ACTIVATIONS_H_
