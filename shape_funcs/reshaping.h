// Shape rules of operators that read or change a shape and touch no element.
#ifndef VMEXE_SHAPE_FUNCS_RESHAPING_H_
#define VMEXE_SHAPE_FUNCS_RESHAPING_H_

#include "shape_funcs/attributes.h"
#include "shape_funcs/shape_context.h"

namespace vmexe {

// shape_of(x): the sizes of x, as int64.
absl::Status ShapeOfShape(const NoAttrs& attrs, ShapeContext& c);

// ensure_shape(x): x, checked to have these sizes. -1 stands for any.
struct EnsureShapeAttrs {
  std::vector<int64_t> sizes;
  void Visit(AttributeVisitor& v) { v.Field("sizes", sizes); }
};
absl::Status EnsureShapeShape(const EnsureShapeAttrs& attrs, ShapeContext& c);

// require(x, conditions): x, if all the conditions hold.
struct RequireAttrs {
  enum class Failure : uint8_t { kShapeMismatch, kOutOfRange, kUnsupported, kZeroStep };
  std::string complaint;
  Failure failure = Failure::kShapeMismatch;

  void Visit(AttributeVisitor& v) {
    v.Field("complaint", complaint);
    v.Choice("failure", failure, {"shape_mismatch", "out_of_range", "unsupported", "zero_step"});
  }
};
absl::Status RequireShape(const RequireAttrs& attrs, ShapeContext& c);

// reshape(x, sizes): one size may be -1, to be inferred.
struct ReshapeAttrs {
  bool zero_copies = false;  // A size of 0 stands for that of x at the same axis.
  void Visit(AttributeVisitor& v) { v.Field("zero_copies", zero_copies); }
};
absl::Status ReshapeShape(const ReshapeAttrs& attrs, ShapeContext& c);

// squeeze(x, axes?): without axes, drops every axis of size 1.
absl::Status SqueezeShape(const NoAttrs& attrs, ShapeContext& c);

// unsqueeze(x, axes): the axes are those of the result.
absl::Status UnsqueezeShape(const NoAttrs& attrs, ShapeContext& c);

}  // namespace vmexe

#endif  // VMEXE_SHAPE_FUNCS_RESHAPING_H_
