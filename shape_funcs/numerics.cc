#include "shape_funcs/numerics.h"

namespace vmexe {

absl::Status CumulateShape(const CumulateAttrs& attrs, ShapeContext& c) {
  if (attrs.kind == Cumulation::kLogSumExp && !IsFloat(c.dtype(0))) {
    return TypeError("log_sum_exp does not take ", Name(c.dtype(0)));
  }
  if (const Dim axis = c.ReadScalar(1); axis.known()) {
    VMEXE_RETURN_IF_ERROR(ResolveAxis(axis.value(), c.rank(0)).status());
  }
  return c.SetOutput(0, c.shape(0));
}

absl::Status DeterminantShape(const NoAttrs& /*attrs*/, ShapeContext& c) {
  const int rank = c.rank(0);
  if (rank < 2) return ShapeMismatch("a determinant needs a matrix");
  c.Unify(c.size(0, rank - 2), c.size(0, rank - 1), "the numbers of rows and columns");
  Dims out = c.shape(0);
  out.resize(rank - 2);
  return c.SetOutput(0, out);
}

absl::Status FourierShape(const FourierAttrs& /*attrs*/, ShapeContext& c) {
  if (c.rank(0) != 4) return ShapeMismatch("the signal must be [outer, n, inner, 2]");
  c.Require(Equal(c.size(0, 3), 2), "a complex number must have 2 parts");
  return c.SetOutput(0, c.shape(0));
}

absl::Status RandomShape(const RandomAttrs& /*attrs*/, ShapeContext& c) {
  Dims out;
  VMEXE_RETURN_IF_ERROR(c.ReadList(0, out));
  return c.SetOutput(0, out);
}

}  // namespace vmexe
