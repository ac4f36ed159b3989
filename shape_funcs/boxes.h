// Shape rules of box filtering and non-maximum suppression.
#ifndef VMEXE_SHAPE_FUNCS_BOXES_H_
#define VMEXE_SHAPE_FUNCS_BOXES_H_

#include "shape_funcs/attributes.h"
#include "shape_funcs/shape_context.h"

namespace vmexe {

// non_max_suppression(boxes [batch, n, 4], scores [batch, classes, n], limit?,
// iou_threshold?, score_threshold?): int64 rows of (batch, class, box). A box goes
// if its overlap with a better one of its class is above the threshold.
struct NmsAttrs {
  enum Operand { kBoxes, kScores, kLimit, kIouThreshold, kScoreThreshold };

  // In the last two, as in Paddle, a box with flipped corners has no area, and boxes that touch
  // but have none suppress each other.
  enum class Form : uint8_t {
    kCorners,   // Two opposite ones.
    kCentered,  // A centre and extents.
    kLowAndHigh,
    kPixels,  // The first and the last, so that extents are one more.
  };
  Form form = Form::kCorners;
  int64_t top_k = -1;  // Unless it is negative, only so many boxes of a class are looked at.
  float decay = 1;     // Each box that stays multiplies a threshold above 0.5 by it.

  void Visit(AttributeVisitor& v) {
    v.Choice("form", form, {"corners", "centered", "low_and_high", "pixels"});
    v.Field("top_k", top_k);
    v.Field("decay", decay);
  }
};
absl::Status NmsShape(const NmsAttrs& attrs, ShapeContext& c);

// The two operators below take [batch, n, columns], with a box in each row, and
// give results of fixed size that are padded with -1.
struct BoxColumns {
  int64_t class_column = 0;  // Negative if there are no classes.
  int64_t score_column = 1;
  void Visit(AttributeVisitor& v) {
    v.Field("class_column", class_column);
    v.Field("score_column", score_column);
  }
};

// valid_rows(rows, score_threshold): the rows with a score above the threshold
// and a class of 0 or more. Gives their counts [batch], the rows moved to the
// front, and their former indices [batch, n].
absl::Status ValidRowsShape(const BoxColumns& attrs, ShapeContext& c);

// suppress_rows(rows, counts, limit, iou_threshold): suppression among the first
// `counts` rows, where an overlap equal to the threshold suppresses too. Gives,
// for each place in order of falling score, the row there or -1 if it is struck
// out [batch, n]. Rows whose score is not positive stay, but suppress nothing and
// do not count toward the limit. A negative limit is none. A threshold that is not
// positive keeps all rows in their order.
struct SuppressRowsAttrs : BoxColumns {
  enum Operand { kRows, kCounts, kLimit, kIouThreshold };

  int64_t corner_column = 2;  // The first of four.
  int64_t top_k = -1;         // If positive, only so many rows are looked at.
  bool across_classes = false;
  void Visit(AttributeVisitor& v) {
    BoxColumns::Visit(v);
    v.Field("corner_column", corner_column);
    v.Field("top_k", top_k);
    v.Field("across_classes", across_classes);
  }
};
absl::Status SuppressRowsShape(const SuppressRowsAttrs& attrs, ShapeContext& c);

// pick_rows(rows [batch, n, columns], places [batch, n]): for each place the row
// that it names, or -1s. With `pack`, the rows whose column 0 is not negative move
// to the front, and the rest become -1s. Also gives how many those are [batch].
struct PickRowsAttrs {
  bool pack = false;
  void Visit(AttributeVisitor& v) { v.Field("pack", pack); }
};
absl::Status PickRowsShape(const PickRowsAttrs& attrs, ShapeContext& c);

}  // namespace vmexe

#endif  // VMEXE_SHAPE_FUNCS_BOXES_H_
