#include "shape_funcs/indexing.h"

namespace vmexe {
namespace {

absl::Status CheckElementIndices(int64_t signed_axis, ShapeContext& c) {
  VMEXE_ASSIGN_OR_RETURN(const int indexed, ResolveAxis(signed_axis, c.rank(0)));
  if (c.rank(1) != c.rank(0)) return ShapeMismatch("the data and the indices differ in rank");
  for (int axis = 0; axis < c.rank(0); ++axis) {
    if (axis == indexed) continue;
    c.Require(AtMost(c.size(1, axis), c.size(0, axis)), "the indices are larger than the data");
  }
  return absl::OkStatus();
}

absl::Status CheckUpdate(const ScatterAttrs& attrs, const ShapeContext& c) {
  if (attrs.update == Update::kReplace || IsNumber(c.dtype(0))) return absl::OkStatus();
  return Unsupported("combining updates of ", Name(c.dtype(0)), " is not implemented");
}

}  // namespace

absl::Status GatherShape(const AxisAttrs& attrs, ShapeContext& c) {
  VMEXE_ASSIGN_OR_RETURN(const int axis, ResolveAxis(attrs.axis, c.rank(0)));
  Dims out(c.rank(0) - 1 + c.rank(1));
  Dim* size = out.data();
  for (int i = 0; i < axis; ++i) *size++ = c.size(0, i);
  for (int i = 0; i < c.rank(1); ++i) *size++ = c.size(1, i);
  for (int i = axis + 1; i < c.rank(0); ++i) *size++ = c.size(0, i);
  return c.SetOutput(0, out);
}

absl::Status GatherElementsShape(const AxisAttrs& attrs, ShapeContext& c) {
  VMEXE_RETURN_IF_ERROR(CheckElementIndices(attrs.axis, c));
  return c.SetOutput(0, c.shape(1));
}

absl::Status GatherNdShape(const GatherNdAttrs& attrs, ShapeContext& c) {
  if (attrs.batch_rank < 0 || attrs.batch_rank >= std::min(c.rank(0), c.rank(1))) {
    return OutOfRange("data and indices cannot share ", attrs.batch_rank, " batch axes");
  }
  Dims out = c.shape(1);
  const Dim addressed = out.back();
  out.pop_back();
  if (!addressed.known()) return ShapeContext::Undecided();
  if (attrs.batch_rank + addressed.value() > c.rank(0)) {
    return ShapeMismatch("an index has more entries than the data has axes");
  }
  for (int axis = 0; axis < c.rank(0); ++axis) {
    if (axis < attrs.batch_rank) {
      out[axis] = c.Unify(out[axis], c.size(0, axis), "the batches of data and indices");
    } else if (axis >= attrs.batch_rank + addressed.value()) {
      out.push_back(c.size(0, axis));
    }
  }
  return c.SetOutput(0, out);
}

absl::Status ScatterNdShape(const ScatterAttrs& attrs, ShapeContext& c) {
  VMEXE_RETURN_IF_ERROR(CheckUpdate(attrs, c));
  const int list_rank = c.rank(1) - 1;
  const int block_rank = c.rank(2) - list_rank;
  const int addressed = c.rank(0) - block_rank;
  if (list_rank < 0 || block_rank < 0 || addressed < 0) {
    return ShapeMismatch("the ranks of data, indices and updates do not fit");
  }
  c.Unify(c.size(1, list_rank), addressed, "the length of an index and the axes it must address");
  for (int i = 0; i < list_rank; ++i) {
    c.Unify(c.size(1, i), c.size(2, i), "the numbers of indices and updates");
  }
  for (int i = 0; i < block_rank; ++i) {
    c.Unify(c.size(0, addressed + i), c.size(2, list_rank + i), "the sizes of data and updates");
  }
  return c.SetOutput(0, c.shape(0));
}

absl::Status ScatterElementsShape(const ScatterElementsAttrs& attrs, ShapeContext& c) {
  VMEXE_RETURN_IF_ERROR(CheckUpdate(attrs, c));
  VMEXE_RETURN_IF_ERROR(CheckElementIndices(attrs.axis, c));
  if (c.rank(2) != c.rank(1)) return ShapeMismatch("the indices and the updates differ in rank");
  for (int axis = 0; axis < c.rank(1); ++axis) {
    c.Unify(c.size(1, axis), c.size(2, axis), "the sizes of indices and updates");
  }
  return c.SetOutput(0, c.shape(0));
}

}  // namespace vmexe
