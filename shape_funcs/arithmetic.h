// Shape rules of elementwise operators, matrix products and reductions.
#ifndef VMEXE_SHAPE_FUNCS_ARITHMETIC_H_
#define VMEXE_SHAPE_FUNCS_ARITHMETIC_H_

#include "shape_funcs/attributes.h"
#include "shape_funcs/chain.h"
#include "shape_funcs/shape_context.h"

namespace vmexe {

// elementwise(operands...): the chain's result, with the operands broadcast.
struct ElementwiseAttrs {
  Chain chain;
  void Visit(AttributeVisitor& v) { v.Field("chain", chain); }
};
absl::Status ElementwiseShape(const ElementwiseAttrs& attrs, ShapeContext& c);

// An operator with an epilogue passes its result through a chain as $0. Its
// trailing operands are $1 and up, and may not enlarge the result.
struct EpilogueAttrs {
  Chain epilogue;
  void Visit(AttributeVisitor& v) { v.Field("epilogue", epilogue); }
};
absl::Status SetOutputWithEpilogue(ShapeContext& c, const Dims& shape, int first_epilogue_operand);

// matmul(a, b, bias?, epilogue...): numpy's matmul, plus a bias per column. If b is bfloat16,
// here and in conv, the float32 operand is rounded to that too, and the sums are float32.
inline constexpr int kBiasOperand = 2;
inline constexpr int kOperandsWithBias = 3;
struct MatMulAttrs : EpilogueAttrs {
  bool transposes_b = false;  // Swaps the last two axes of b, which is then plain float32.
  void Visit(AttributeVisitor& v) {
    v.Field("transposes_b", transposes_b);
    EpilogueAttrs::Visit(v);
  }
};
absl::Status MatMulShape(const MatMulAttrs& attrs, ShapeContext& c);

// Checks the optional bias of matmul and the convolutions.
void CheckBias(ShapeContext& c, Dim channels);

// reduce(x, axes?): over all axes if none are given. An empty axis gives the
// reduction's identity.
enum class Reduction : uint8_t { kSum, kMean, kProduct, kMin, kMax };
struct ReduceAttrs {
  Reduction kind = Reduction::kSum;
  bool keep_dims = false;
  bool empty_means_all = false;  // What an empty list of axes stands for.
  void Visit(AttributeVisitor& v) {
    v.Choice("kind", kind, {"sum", "mean", "product", "min", "max"});
    v.Field("keep_dims", keep_dims);
    v.Field("empty_means_all", empty_means_all);
  }
};
absl::Status ReduceShape(const ReduceAttrs& attrs, ShapeContext& c);

// softmax(x)
struct SoftmaxAttrs {
  int64_t axis = -1;
  bool log = false;
  void Visit(AttributeVisitor& v) {
    v.Field("axis", axis);
    v.Field("log", log);
  }
};
absl::Status SoftmaxShape(const SoftmaxAttrs& attrs, ShapeContext& c);

// normalize(x, epilogue...): to unit variance over the axes from `axis` on.
// Layer, RMS, instance and group norms put their scale and bias in the epilogue.
struct NormalizeAttrs : EpilogueAttrs {
  int64_t axis = -1;
  float epsilon = 0;
  bool center = true;
  void Visit(AttributeVisitor& v) {
    v.Field("axis", axis);
    v.Field("epsilon", epsilon);
    v.Field("center", center);
    EpilogueAttrs::Visit(v);
  }
};
absl::Status NormalizeShape(const NormalizeAttrs& attrs, ShapeContext& c);

}  // namespace vmexe

#endif  // VMEXE_SHAPE_FUNCS_ARITHMETIC_H_
