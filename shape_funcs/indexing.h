// Shape rules of operators that read or write at given indices. Negative indices
// count from the back.

#ifndef VMEXE_SHAPE_FUNCS_INDEXING_H_
#define VMEXE_SHAPE_FUNCS_INDEXING_H_

#include "shape_funcs/attributes.h"
#include "shape_funcs/shape_context.h"

namespace vmexe {

// gather(x, indices): numpy's take.
absl::Status GatherShape(const AxisAttrs& attrs, ShapeContext& c);

// gather_elements(x, indices): each index replaces its own position along the axis.
absl::Status GatherElementsShape(const AxisAttrs& attrs, ShapeContext& c);

// gather_nd(x, indices): each row of indices addresses a block of x, within the
// leading batch axes that the two share.
struct GatherNdAttrs {
  int64_t batch_rank = 0;

  void Visit(AttributeVisitor& v) { v.Field("batch_rank", batch_rank); }
};
absl::Status GatherNdShape(const GatherNdAttrs& attrs, ShapeContext& c);

// scatter_nd(x, indices, updates) and scatter_elements(x, indices, updates) write
// where the gathers of those names read, in the order of the indices.
enum class Update : uint8_t { kReplace, kAdd, kMultiply, kMin, kMax };
struct ScatterAttrs {
  Update update = Update::kReplace;

  void Visit(AttributeVisitor& v) {
    v.Choice("update", update, {"replace", "add", "multiply", "min", "max"});
  }
};
absl::Status ScatterNdShape(const ScatterAttrs& attrs, ShapeContext& c);

struct ScatterElementsAttrs : ScatterAttrs {
  int64_t axis = 0;

  void Visit(AttributeVisitor& v) {
    ScatterAttrs::Visit(v);
    v.Field("axis", axis);
  }
};
absl::Status ScatterElementsShape(const ScatterElementsAttrs& attrs, ShapeContext& c);

}  // namespace vmexe

#endif  // VMEXE_SHAPE_FUNCS_INDEXING_H_
