// Shape rules of operators that pick elements by their values.
#ifndef VMEXE_SHAPE_FUNCS_SELECTION_H_
#define VMEXE_SHAPE_FUNCS_SELECTION_H_

#include "shape_funcs/attributes.h"
#include "shape_funcs/shape_context.h"

namespace vmexe {

// top_k(x, k): values and their int64 indices, best first. NaN is the largest
// value, and of equal values the first wins unless `prefer_last`.
struct TopKAttrs {
  int64_t axis = -1;
  bool largest = true;
  bool prefer_last = false;
  void Visit(AttributeVisitor& v) {
    v.Field("axis", axis);
    v.Field("largest", largest);
    v.Field("prefer_last", prefer_last);
  }
};
absl::Status TopKShape(const TopKAttrs& attrs, ShapeContext& c);

// non_zero(mask): int64 [rank, number of true elements].
absl::Status NonZeroShape(const NoAttrs& attrs, ShapeContext& c);

// unique(rows [n, m]): for each distinct row, where it first occurs [u]; for each row,
// which of those it is [n]; and how often each occurs [u]. NaNs equal each other.
struct UniqueAttrs {
  bool sorted = true;  // Otherwise in order of first occurrence.

  void Visit(AttributeVisitor& v) { v.Field("sorted", sorted); }
};
absl::Status UniqueShape(const UniqueAttrs& attrs, ShapeContext& c);

}  // namespace vmexe

#endif  // VMEXE_SHAPE_FUNCS_SELECTION_H_
