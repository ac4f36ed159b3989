#include "shape_funcs/arithmetic.h"

#include <algorithm>

namespace vmexe {

absl::Status ElementwiseShape(const ElementwiseAttrs& /*attrs*/, ShapeContext& c) {
  Dims out = c.shape(0);
  for (int i = 1; i < c.num_inputs(); ++i) c.BroadcastWith(out, i, c.rank(i));
  return c.SetOutput(0, out);
}

absl::Status SetOutputWithEpilogue(ShapeContext& c, const Dims& shape, int first_epilogue_operand) {
  for (int i = first_epilogue_operand; i < c.num_inputs(); ++i) {
    if (!c.has(i)) continue;
    const int skipped = static_cast<int>(shape.size()) - c.rank(i);
    if (skipped < 0) return ShapeMismatch("operand ", i, " has a higher rank than the result");
    for (int axis = 0; axis < c.rank(i); ++axis) {
      const Dim size = c.size(i, axis);
      c.Require(Max(Equal(size, 1), Equal(size, shape[skipped + axis])),
                "an operand does not broadcast to the result");
    }
  }
  return c.SetOutput(0, shape);
}

void CheckBias(ShapeContext& c, Dim channels) {
  if (!c.has(kBiasOperand)) return;
  c.Require(c.rank(kBiasOperand) == 1, "the bias must have rank 1");
  c.Unify(channels, c.count(kBiasOperand), "output channels and biases");
}

absl::Status MatMulShape(const MatMulAttrs& attrs, ShapeContext& c) {
  const int a_rank = c.rank(0);
  const int b_rank = c.rank(1);
  if (a_rank == 0 || b_rank == 0) return ShapeMismatch("a matrix product cannot take a scalar");
  if (attrs.transposes_b && b_rank == 1) return ShapeMismatch("a vector cannot be transposed");
  c.Unify(c.size(0, a_rank - 1), c.size(1, std::max(b_rank - 2 + attrs.transposes_b, 0)),
          "inner sizes");
  Dims out;
  if (a_rank > 2) c.BroadcastWith(out, 0, a_rank - 2);
  if (b_rank > 2) c.BroadcastWith(out, 1, b_rank - 2);
  if (a_rank > 1) out.emplace_back() = c.size(0, a_rank - 2);
  if (b_rank > 1) out.emplace_back() = c.size(1, b_rank - 1 - attrs.transposes_b);
  CheckBias(c, b_rank > 1 ? out.back() : 1);
  return SetOutputWithEpilogue(c, out, kOperandsWithBias);
}

absl::Status ReduceShape(const ReduceAttrs& attrs, ShapeContext& c) {
  ShapeContext::AxisList listed;
  if (c.has(1)) VMEXE_RETURN_IF_ERROR(c.ReadAxes(1, c.rank(0), listed));
  const bool all = !c.has(1) || (listed.empty() && attrs.empty_means_all);
  const AxisSet axes = all ? AxisSet().set() : SetOf(listed);
  c.ActOn(axes);
  Dims out;
  for (int axis = 0; axis < c.rank(0); ++axis) {
    if (!axes[axis] || attrs.keep_dims) out.push_back(axes[axis] ? 1 : c.size(0, axis));
  }
  return c.SetOutput(0, out);
}

absl::Status SoftmaxShape(const SoftmaxAttrs& attrs, ShapeContext& c) {
  VMEXE_RETURN_IF_ERROR(ResolveAxis(attrs.axis, c.rank(0)).status());
  return c.SetOutput(0, c.shape(0));
}

absl::Status NormalizeShape(const NormalizeAttrs& attrs, ShapeContext& c) {
  VMEXE_RETURN_IF_ERROR(ResolveAxis(attrs.axis, c.rank(0)).status());
  return SetOutputWithEpilogue(c, c.shape(0), 1);
}

}  // namespace vmexe
