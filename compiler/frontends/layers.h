// Lowerings that several frontends share.
#ifndef VMEXE_COMPILER_FRONTENDS_LAYERS_H_
#define VMEXE_COMPILER_FRONTENDS_LAYERS_H_

#include <cstdint>
#include <vector>

#include "compiler/ir/term.h"

namespace vmexe {

// `before`, then `count` axes from `first` on, then `after`.
std::vector<int64_t> Axes(std::vector<int64_t> before, int first, int count,
                          const std::vector<int64_t>& after = {});

// Weights as conv takes them, from [outputs, inputs per group, kernel...], and as
// conv_transpose does, from [inputs, outputs per group, kernel...].
ir::Value* ConvWeights(ir::Builder& b, ir::Value* weights, int64_t groups, int spatial);
ir::Value* ConvTransposeWeights(ir::Builder& b, ir::Value* weights, int64_t groups, int spatial);

// Weights as conv takes them, from [kernel..., inputs per group, outputs].
ir::Term GroupWeights(ir::Term weights, int64_t groups, int spatial);

// ONNX and Paddle put channels first, so their windows get a transpose on each side, for
// PropagateLayouts to cancel.
inline ir::Term ChannelsLast(ir::Term x, int spatial) {
  return x.Transpose(Axes({0}, 2, spatial, {1}));
}
inline ir::Term ChannelsFirst(ir::Term x, int spatial) {
  return x.Transpose(Axes({0, spatial + 1}, 1, spatial));
}

// Of a channels-last image, over any number of axes.
ir::Term PoolImage(ir::Term image, const PoolAttrs& attrs);

// The nearest pixels along an axis, found in float32 as TensorFlow and Paddle do. The position of
// output i is (i + offset) * step, and `rounding` makes it whole.
ir::Term NearestAlong(ir::Term x, int64_t axis, ir::Term size, ir::Term step, float offset,
                      Fn rounding);

// Of a channels-first image. The grid's coordinates run from -1 to 1, and list the last axis first.
ir::Term SampleGrid(ir::Term x, ir::Term grid, int spatial, const SampleAttrs& attrs);

inline ir::Term SwapLastAxes(ir::Term x, int rank) {
  return x.Transpose(Axes({}, 0, rank - 2, {rank - 1, rank - 2}));
}
ir::Term Stack(ir::Builder& b, const ir::Values& parts, int64_t axis);
ir::Values Unstack(ir::Term x, int64_t axis, int count);
// One of the sizes may be -1, for the rest. Without sizes, the parts are equal.
ir::Values SplitAlong(ir::Term x, int64_t axis, ir::Term sizes, int count);

// The int64 positions of the first largest or smallest elements, on an axis of size 1.
ir::Term ArgExtreme(ir::Term x, int64_t axis, bool largest);
ir::Term FloorDivide(ir::Term a, ir::Term b);
// Reverses the first `lengths` steps of each entry of the batch.
ir::Term ReverseSequences(ir::Term x, ir::Term lengths, int64_t time_axis, int64_t batch_axis);
// With the length worked out in the operands' own type.
ir::Term RangeInOwnType(ir::Term start, ir::Term stop, ir::Term step);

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
