#include "shape_funcs/selection.h"

#include <algorithm>
#include <limits>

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

absl::Status NmsShape(const NmsAttrs& /*attrs*/, ShapeContext& c) {
  if (c.rank(NmsAttrs::kBoxes) != 3 || c.rank(NmsAttrs::kScores) != 3)
    return ShapeMismatch("boxes and scores must have rank 3");
  const Dim batch = c.Unify(c.size(NmsAttrs::kBoxes, 0), c.size(NmsAttrs::kScores, 0),
                            "the batches of boxes and scores");
  const Dim boxes = c.Unify(c.size(NmsAttrs::kBoxes, 1), c.size(NmsAttrs::kScores, 2),
                            "the numbers of boxes and scores");
  c.Require(Equal(c.size(NmsAttrs::kBoxes, 2), 4), "a box must have 4 coordinates");
  c.Require(AtMost(boxes, std::numeric_limits<int32_t>::max()), "there are 2^31 boxes or more",
            ErrorKind::kOutOfRange);
  for (int threshold : {NmsAttrs::kIouThreshold, NmsAttrs::kScoreThreshold}) {
    if (c.has(threshold))
      c.Require(Equal(c.count(threshold), 1), "a threshold must be a single number");
  }
  const Dim limit = c.has(NmsAttrs::kLimit) ? Clamp(c.ReadScalar(NmsAttrs::kLimit), 0, boxes) : 0;
  return c.SetOutput(0, {c.UpTo(batch * c.size(NmsAttrs::kScores, 1) * limit), 3});
}

}  // namespace vmexe
