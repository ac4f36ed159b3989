#include "shape_funcs/reshaping.h"

#include <algorithm>
#include <utility>

namespace vmexe {
namespace {

// The size that makes the counts agree. Axes that keep their size are left out
// of both counts, so that an empty batch does not hide the size of a row.
Dim InferSize(const Dims& out, int inferred_axis, ShapeContext& c) {
  const int out_rank = static_cast<int>(out.size());
  Dim have = 1;
  Dim placed = 1;
  for (int axis = 0; axis < std::max(c.rank(0), out_rank); ++axis) {
    const Dim before = axis < c.rank(0) ? c.size(0, axis) : 1;
    const Dim after = axis < out_rank && axis != inferred_axis ? out[axis] : 1;
    if (before.SameAs(after)) continue;
    have = have * before;
    placed = placed * after;
  }
  // Real sizes may cancel where symbols do not, so only a safe divisor is used.
  if (!Less(0, placed).Is(1)) {
    c.Require(!placed.Is(0) || !AllKnown(c.shape(0)),
              "a size of -1 cannot be inferred beside a size of 0");
    return placed.overflowed() ? placed : Dim::Unknown();
  }
  const Dim size = FloorDiv(have, placed);
  c.Require(Equal(size * placed, have), "the new sizes do not divide the number of elements");
  return size;
}

}  // namespace

absl::Status ShapeOfShape(const NoAttrs& /*attrs*/, ShapeContext& c) {
  return c.SetOutput(0, {c.rank(0)});
}

absl::Status EnsureShapeShape(const EnsureShapeAttrs& attrs, ShapeContext& c) {
  if (c.rank(0) != std::ssize(attrs.sizes)) {
    return ShapeMismatch("expected rank ", attrs.sizes.size(), ", got rank ", c.rank(0));
  }
  Dims out = c.shape(0);
  for (size_t axis = 0; axis < out.size(); ++axis) {
    if (attrs.sizes[axis] >= 0) {
      out[axis] = c.Unify(attrs.sizes[axis], out[axis],
                          "the size that the type promises and the actual one");
    }
  }
  return c.SetOutput(0, out);
}

absl::Status RequireShape(const RequireAttrs& attrs, ShapeContext& c) {
  constexpr ErrorKind kKinds[] = {ErrorKind::kShapeMismatch, ErrorKind::kOutOfRange,
                                  ErrorKind::kUnsupported, ErrorKind::kZeroStep};
  if (const TensorView* conditions = c.contents(1)) {
    const uint8_t* first = conditions->as<uint8_t>();
    c.Require(std::count(first, first + conditions->count(), 0) == 0, attrs.complaint.c_str(),
              kKinds[std::to_underlying(attrs.failure)]);
  }
  return c.SetOutput(0, c.shape(0));
}

absl::Status ReshapeShape(const ReshapeAttrs& attrs, ShapeContext& c) {
  Dims out;
  VMEXE_RETURN_IF_ERROR(c.ReadList(1, out));
  int inferred_axis = -1;
  Dim count = 1;
  for (int axis = 0; axis < std::ssize(out); ++axis) {
    Dim& size = out[axis];
    if (size.Is(-1)) {
      if (inferred_axis >= 0) return OutOfRange("more than one new size is -1");
      inferred_axis = axis;
      continue;
    }
    if (!Less(size, 0).Is(0)) {
      if (size.known()) return OutOfRange("a new size is ", size.value());
      size = Dim::Unknown();
    } else if (attrs.zero_copies && axis < c.rank(0)) {
      size = Less(0, size).Is(1) ? size
             : size.Is(0)        ? c.size(0, axis)
                                 : Dim::Apply(DimOp::kOrElse, size, c.size(0, axis));
    } else if (attrs.zero_copies && size.Is(0)) {
      return ShapeMismatch("a size of 0 copies axis ", axis, ", which the input lacks");
    }
    count = count * size;
  }
  if (inferred_axis >= 0) {
    out[inferred_axis] = InferSize(out, inferred_axis, c);
  } else {
    c.Unify(c.count(0), count, "the element counts before and after");
  }
  return c.SetOutput(0, out);
}

absl::Status SqueezeShape(const NoAttrs& /*attrs*/, ShapeContext& c) {
  ShapeContext::AxisList listed;
  if (c.has(1)) VMEXE_RETURN_IF_ERROR(c.ReadAxes(1, c.rank(0), listed));
  const AxisSet axes = SetOf(listed);
  Dims out;
  for (int axis = 0; axis < c.rank(0); ++axis) {
    const Dim is_one = Equal(c.size(0, axis), 1);
    if (!c.has(1) && !is_one.known()) return ShapeContext::Undecided();
    if (c.has(1) ? axes[axis] : is_one.Is(1)) {
      c.Require(is_one, "only an axis of size 1 can be squeezed");
    } else {
      out.push_back(c.size(0, axis));
    }
  }
  return c.SetOutput(0, out);
}

absl::Status UnsqueezeShape(const NoAttrs& /*attrs*/, ShapeContext& c) {
  const Dim added = c.count(1);
  if (!added.known()) return ShapeContext::Undecided();
  const int rank = c.rank(0) + static_cast<int>(std::min<int64_t>(added.value(), kMaxRank + 1));
  ShapeContext::AxisList listed;
  VMEXE_RETURN_IF_ERROR(c.ReadAxes(1, rank, listed));
  const AxisSet axes = SetOf(listed);
  Dims out;
  for (int axis = 0, from = 0; axis < rank; ++axis) {
    out.push_back(axes[axis] ? 1 : c.size(0, from++));
  }
  return c.SetOutput(0, out);
}

}  // namespace vmexe
