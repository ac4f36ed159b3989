#include "shape_funcs/movement.h"

#include <algorithm>

namespace vmexe {
namespace {

// The axes that the entries of a list of `length` apply to: those of the
// optional operand, or else the first ones.
absl::Status ReadListedAxes(const ShapeContext& c, int operand, size_t length,
                            ShapeContext::AxisList& axes) {
  if (c.has(operand)) {
    VMEXE_RETURN_IF_ERROR(c.ReadAxes(operand, c.rank(0), axes));
  } else {
    for (int axis = 0; axis < c.rank(0) && axes.size() < length; ++axis) axes.push_back(axis);
  }
  if (axes.size() != length) {
    return ShapeMismatch(length, " entries are given for ", axes.size(), " axes");
  }
  return absl::OkStatus();
}

Dim SliceAxis(SliceMode mode, int axis, Dim begin, Dim end, Dim step, ShapeContext& c) {
  const Dim length = c.size(0, axis);
  c.Require(1 - Equal(step, 0), "a slice's step is 0", ErrorKind::kZeroStep);
  if (!step.known()) return Dim::Unknown();
  if (step.Is(0)) return 0;
  begin = begin + Less(begin, 0) * length;
  if (mode == SliceMode::kSize) {
    begin = Clamp(begin, 0, length);
    c.Map(axis, begin, 1, length);
    return Select(Less(end, 0), length - begin, Min(end, length - begin));
  }
  end = end + Less(end, 0) * length;
  Dim distance;
  if (step.value() > 0) {
    begin = Clamp(begin, 0, length);
    distance = Clamp(end, 0, length) - begin;
  } else {
    begin = Clamp(begin, mode == SliceMode::kEndClampingBegin ? 0 : -1, length - 1);
    distance = begin - Clamp(end, -1, length - 1);
  }
  // No axis is longer than this, so larger steps all take one element.
  step = Clamp(step, -kMaxElements, kMaxElements);
  c.Map(axis, begin, step, length);
  return CeilDiv(Max(distance, 0), Max(step, 0 - step));
}

void MapIdentically(ShapeContext& c) {
  for (int axis = 0; axis < c.rank(0); ++axis) c.Map(axis, 0, 1, c.size(0, axis));
}

}  // namespace

absl::Status TransposeShape(const TransposeAttrs& attrs, ShapeContext& c) {
  const int rank = c.rank(0);
  if (!attrs.permutation.empty() && std::ssize(attrs.permutation) != rank) {
    return ShapeMismatch("expected rank ", attrs.permutation.size(), ", got rank ", rank);
  }
  ShapeContext::AxisList seen;
  for (int64_t axis : attrs.permutation) VMEXE_RETURN_IF_ERROR(AppendAxis(axis, rank, seen));
  Dims out(rank);
  for (int axis = 0; axis < rank; ++axis) out[axis] = c.size(0, attrs.Source(axis, rank));
  return c.SetOutput(0, out);
}

absl::Status SliceShape(const SliceAttrs& attrs, ShapeContext& c) {
  Dims begins;
  Dims ends;
  Dims steps;
  VMEXE_RETURN_IF_ERROR(c.ReadList(SliceAttrs::kBegins, begins));
  VMEXE_RETURN_IF_ERROR(c.ReadList(SliceAttrs::kEnds, ends));
  const bool has_steps = c.has(SliceAttrs::kSteps) && attrs.mode != SliceMode::kSize;
  if (has_steps) VMEXE_RETURN_IF_ERROR(c.ReadList(SliceAttrs::kSteps, steps));
  if (attrs.mode == SliceMode::kEndClampingBegin &&
      (ends.size() != begins.size() || (has_steps && steps.size() != begins.size()))) {
    return ShapeMismatch("a slice's begins, ends and steps differ in length");
  }
  ShapeContext::AxisList axes;
  VMEXE_RETURN_IF_ERROR(ReadListedAxes(c, SliceAttrs::kAxes,
                                       std::max({begins.size(), ends.size(), steps.size()}), axes));
  MapIdentically(c);
  Dims out = c.shape(0);
  for (size_t i = 0; i < axes.size(); ++i) {
    const Dim step = i < steps.size() ? steps[i] : 1;
    const bool backward = step.known() && step.value() < 0;
    out[axes[i]] = SliceAxis(attrs.mode, axes[i],
                             i < begins.size() ? begins[i]
                             : backward        ? -1
                                               : 0,
                             i < ends.size() ? ends[i]
                             : backward      ? INT64_MIN
                                             : INT64_MAX,
                             step, c);
  }
  return c.SetOutput(0, out);
}

absl::Status ConcatShape(const AxisAttrs& attrs, ShapeContext& c) {
  const int rank = c.rank(0);
  VMEXE_ASSIGN_OR_RETURN(const int joined, ResolveAxis(attrs.axis, rank));
  Dims out = c.shape(0);
  for (int i = 1; i < c.num_inputs(); ++i) {
    if (c.rank(i) != rank) return ShapeMismatch("the parts differ in rank");
    for (int axis = 0; axis < rank; ++axis) {
      out[axis] = axis == joined ? out[axis] + c.size(i, axis)
                                 : c.Unify(out[axis], c.size(i, axis), "the parts' other sizes");
    }
  }
  return c.SetOutput(0, out);
}

absl::Status SplitShape(const AxisAttrs& attrs, ShapeContext& c) {
  VMEXE_ASSIGN_OR_RETURN(const int axis, ResolveAxis(attrs.axis, c.rank(0)));
  const Dim length = c.size(0, axis);
  Dims sizes;
  if (c.has(1)) {
    VMEXE_RETURN_IF_ERROR(c.ReadList(1, sizes));
    if (std::ssize(sizes) != c.num_outputs()) {
      return ShapeMismatch(sizes.size(), " sizes are given for ", c.num_outputs(), " parts");
    }
  } else {
    sizes.assign(c.num_outputs(), CeilDiv(length, c.num_outputs()));
    sizes.back() = length - sizes[0] * (c.num_outputs() - 1);
  }
  Dim total = 0;
  for (Dim size : sizes) total = total + size;
  c.Unify(length, total, "the axis and the sum of its parts");
  Dims out = c.shape(0);
  for (int i = 0; i < c.num_outputs(); ++i) {
    out[axis] = sizes[i];
    VMEXE_RETURN_IF_ERROR(c.SetOutput(i, out));
  }
  return absl::OkStatus();
}

absl::Status AppendShape(const NoAttrs& /*attrs*/, ShapeContext& c) {
  if (c.rank(0) == 0) return ShapeMismatch("cannot append to a scalar");
  const Dim rows = c.size(0, 0);
  Dims out = c.shape(1);
  out.insert(out.begin(), rows + 1);
  if (Less(0, rows).Is(1)) {
    if (c.rank(0) != std::ssize(out)) return ShapeMismatch("the rows differ in rank");
    for (int axis = 1; axis < c.rank(0); ++axis) {
      c.Unify(c.size(0, axis), out[axis], "the sizes of the rows");
    }
  }
  return c.SetOutput(0, out);
}

absl::Status ExpandShape(const NoAttrs& /*attrs*/, ShapeContext& c) {
  Dims out;
  VMEXE_RETURN_IF_ERROR(c.ReadList(1, out));
  c.BroadcastWith(out, 0, c.rank(0));
  return c.SetOutput(0, out);
}

absl::Status TileShape(const NoAttrs& /*attrs*/, ShapeContext& c) {
  Dims out;
  VMEXE_RETURN_IF_ERROR(c.ReadList(1, out));
  if (std::ssize(out) != c.rank(0)) {
    return ShapeMismatch(out.size(), " repeats are given for ", c.rank(0), " axes");
  }
  for (int axis = 0; axis < c.rank(0); ++axis) {
    c.Require(AtMost(0, out[axis]), "a number of repeats is negative", ErrorKind::kOutOfRange);
    out[axis] = out[axis] * c.size(0, axis);
  }
  return c.SetOutput(0, out);
}

absl::Status PadShape(const PadAttrs& attrs, ShapeContext& c) {
  Dims pads;
  VMEXE_RETURN_IF_ERROR(c.ReadList(PadAttrs::kPads, pads));
  ShapeContext::AxisList axes;
  VMEXE_RETURN_IF_ERROR(ReadListedAxes(c, PadAttrs::kAxes,
                                       c.has(PadAttrs::kAxes) ? pads.size() / 2 : c.rank(0), axes));
  if (pads.size() != 2 * axes.size()) {
    return ShapeMismatch(pads.size(), " pads are given for ", axes.size(), " axes");
  }
  if (c.has(PadAttrs::kValue)) {
    c.Require(Equal(c.count(PadAttrs::kValue), 1), "the padding value must be a single number");
  }
  MapIdentically(c);
  Dims out = c.shape(0);
  for (size_t i = 0; i < axes.size(); ++i) {
    const Dim length = out[axes[i]];
    const Dim head = pads[i];
    const Dim tail = pads[axes.size() + i];
    const Dim padded = length + head + tail;
    const Dim limit = length + Min(tail, 0);
    const Dim kept = limit + Min(head, 0);
    c.Require(AtMost(0, padded), "negative pads crop more than there is");
    if (attrs.mode != PadMode::kConstant) {
      c.Require(Max(Less(0, kept), Equal(padded, 0)),
                "an empty axis can only be padded with a constant");
    }
    c.Map(axes[i], 0 - head, 1, limit);
    out[axes[i]] = padded;
  }
  return c.SetOutput(0, out);
}

}  // namespace vmexe
