#include "shape_funcs/selection.h"

#include <algorithm>

namespace vmexe {

absl::Status TopKShape(const TopKAttrs& attrs, ShapeContext& c) {
  VMEXE_ASSIGN_OR_RETURN(const int axis, ResolveAxis(attrs.axis, c.rank(0)));
  const Dim k = c.ReadScalar(1);
  c.Require(AtMost(0, k) * AtMost(k, c.size(0, axis)),
            "k must lie between 0 and the length of the axis", ErrorKind::kOutOfRange);
  Dims out = c.shape(0);
  out[axis] = k;
  VMEXE_RETURN_IF_ERROR(c.SetOutput(0, out));
  return c.SetOutput(1, out);
}

absl::Status NonZeroShape(const NoAttrs& /*attrs*/, ShapeContext& c) {
  // Counting first costs less than allocating rank * 8 bytes for every element.
  const TensorView* mask = c.contents(0);
  if (mask == nullptr) return c.SetOutput(0, {c.rank(0), Dim::Unknown()});
  const int64_t zeros =
      std::count(mask->as<uint8_t>(), mask->as<uint8_t>() + mask->count(), uint8_t{0});
  return c.SetOutput(0, {c.rank(0), mask->count() - zeros});
}

absl::Status UniqueShape(const UniqueAttrs& /*attrs*/, ShapeContext& c) {
  if (c.rank(0) != 2) return ShapeMismatch("the rows must have rank 2");
  VMEXE_RETURN_IF_ERROR(c.SetOutput(0, {c.UpTo(c.size(0, 0))}));
  VMEXE_RETURN_IF_ERROR(c.SetOutput(1, {c.size(0, 0)}));
  return c.SetOutput(2, {c.UpTo(c.size(0, 0))});
}

}  // namespace vmexe
