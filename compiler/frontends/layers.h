// Lowerings that several frontends share.
#ifndef VMEXE_COMPILER_FRONTENDS_LAYERS_H_
#define VMEXE_COMPILER_FRONTENDS_LAYERS_H_

#include <cstdint>
#include <vector>

#include "compiler/ir/emit.h"

namespace vmexe {

// `before`, then `count` axes from `first` on, then `after`.
std::vector<int64_t> Axes(std::vector<int64_t> before, int first, int count,
                          const std::vector<int64_t>& after = {});

// Weights as conv takes them, from [outputs, inputs per group, kernel...], and as
// conv_transpose does, from [inputs, outputs per group, kernel...].
ir::Value* ConvWeights(ir::Builder& b, ir::Value* weights, int64_t groups, int spatial);
ir::Value* ConvTransposeWeights(ir::Builder& b, ir::Value* weights, int64_t groups, int spatial);

// The reduce operator, which also takes the minimum or maximum of bools.
ir::Value* ReduceAlong(ir::Builder& b, ir::Value* x, ir::Value* axes, const ReduceAttrs& attrs);

// Empties the lists that only spell out their defaults.
Window Tidied(Window window);

// x * scale + shift
struct ScaleAndShift {
  ir::Value* scale;
  ir::Value* shift;
};
struct BatchNorm {
  ScaleAndShift AsAffine(ir::Builder& b) const;

  ir::Value* gamma;
  ir::Value* beta;
  ir::Value* mean;
  ir::Value* variance;
  float epsilon;
};

}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_LAYERS_H_
