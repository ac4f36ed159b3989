#include "shape_funcs/boxes.h"

namespace vmexe {
namespace {

void RequireIndexable(Dim boxes, ShapeContext& c) {
  c.Require(AtMost(boxes, INT32_MAX), "there are 2^31 boxes or more", ErrorKind::kOutOfRange);
}

void RequireSingle(int operand, ShapeContext& c) {
  if (c.has(operand)) {
    c.Require(Equal(c.count(operand), 1), "a threshold or limit must be a single number");
  }
}

void RequireColumns(Dim first, int count, ShapeContext& c) {
  c.Require(AtMost(0, first) * AtMost(first + count, c.size(0, 2)),
            "a column attribute reaches outside the rows", ErrorKind::kOutOfRange);
}

absl::Status CheckRows(ShapeContext& c) {
  if (c.rank(0) != 3) return ShapeMismatch("the rows must be [batch, n, columns]");
  RequireIndexable(c.size(0, 1), c);
  return absl::OkStatus();
}

absl::Status CheckRows(const BoxColumns& columns, ShapeContext& c) {
  VMEXE_RETURN_IF_ERROR(CheckRows(c));
  RequireColumns(columns.score_column, 1, c);
  if (columns.class_column >= 0) RequireColumns(columns.class_column, 1, c);
  return absl::OkStatus();
}

}  // namespace

absl::Status NmsShape(const NmsAttrs& /*attrs*/, ShapeContext& c) {
  if (c.rank(NmsAttrs::kBoxes) != 3 || c.rank(NmsAttrs::kScores) != 3) {
    return ShapeMismatch("boxes and scores must have rank 3");
  }
  const Dim batch = c.Unify(c.size(NmsAttrs::kBoxes, 0), c.size(NmsAttrs::kScores, 0),
                            "the batches of boxes and scores");
  const Dim boxes = c.Unify(c.size(NmsAttrs::kBoxes, 1), c.size(NmsAttrs::kScores, 2),
                            "the numbers of boxes and scores");
  c.Require(Equal(c.size(NmsAttrs::kBoxes, 2), 4), "a box must have 4 coordinates");
  RequireIndexable(boxes, c);
  RequireSingle(NmsAttrs::kIouThreshold, c);
  RequireSingle(NmsAttrs::kScoreThreshold, c);
  const Dim limit = c.has(NmsAttrs::kLimit) ? Clamp(c.ReadScalar(NmsAttrs::kLimit), 0, boxes) : 0;
  return c.SetOutput(0, {c.UpTo(batch * c.size(NmsAttrs::kScores, 1) * limit), 3});
}

absl::Status ValidRowsShape(const BoxColumns& attrs, ShapeContext& c) {
  VMEXE_RETURN_IF_ERROR(CheckRows(attrs, c));
  RequireSingle(1, c);
  VMEXE_RETURN_IF_ERROR(c.SetOutput(0, {c.size(0, 0)}));
  VMEXE_RETURN_IF_ERROR(c.SetOutput(1, c.shape(0)));
  return c.SetOutput(2, {c.size(0, 0), c.size(0, 1)});
}

absl::Status SuppressRowsShape(const SuppressRowsAttrs& attrs, ShapeContext& c) {
  VMEXE_RETURN_IF_ERROR(CheckRows(attrs, c));
  RequireColumns(attrs.corner_column, 4, c);
  RequireSingle(SuppressRowsAttrs::kLimit, c);
  RequireSingle(SuppressRowsAttrs::kIouThreshold, c);
  const Dim batch =
      c.Unify(c.size(0, 0), c.count(SuppressRowsAttrs::kCounts), "the batches of rows and counts");

  const TensorView* counts = c.contents(SuppressRowsAttrs::kCounts);
  for (int64_t i = 0; counts != nullptr && i < counts->count(); ++i) {
    c.Require(AtMost(0, counts->IntegerAt(i)) * AtMost(counts->IntegerAt(i), c.size(0, 1)),
              "a count lies outside [0, rows]", ErrorKind::kOutOfRange);
  }
  return c.SetOutput(0, {batch, c.size(0, 1)});
}

absl::Status PickRowsShape(const PickRowsAttrs& /*attrs*/, ShapeContext& c) {
  VMEXE_RETURN_IF_ERROR(CheckRows(c));
  if (c.rank(1) != 2) return ShapeMismatch("the places must be [batch, n]");
  RequireColumns(0, 1, c);
  Dims out = c.shape(0);
  for (int axis = 0; axis < 2; ++axis) {
    out[axis] = c.Unify(out[axis], c.size(1, axis), "the numbers of rows and places");
  }
  VMEXE_RETURN_IF_ERROR(c.SetOutput(0, out));
  return c.SetOutput(1, {out[0]});
}

}  // namespace vmexe
