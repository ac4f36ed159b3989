#include "compiler/frontends/layers.h"

#include <algorithm>
#include <utility>

namespace vmexe {
namespace {

using ir::Term;

// From [groups * a, b, kernel...] to [groups, a, b, kernel...].
ir::Value* SplitGroups(ir::Builder& b, ir::Value* weights, int64_t groups) {
  if (groups < 1) b.Fail(OutOfRange("the number of groups is ", groups));
  ir::Value* sizes = ShapeOf(b, weights);
  ir::Value* per_group = Apply(b, Fn::kDivide, {SubList(b, sizes, 0, 1), List(b, {groups})});
  return Reshape(b, weights, JoinLists(b, {List(b, {groups}), per_group, SubList(b, sizes, 1)}));
}

}  // namespace

std::vector<int64_t> Axes(std::vector<int64_t> before, int first, int count,
                          const std::vector<int64_t>& after) {
  for (int i = 0; i < count; ++i) before.push_back(first + i);
  before.insert(before.end(), after.begin(), after.end());
  return before;
}

ir::Value* ConvWeights(ir::Builder& b, ir::Value* weights, int64_t groups, int spatial) {
  return Transpose(b, SplitGroups(b, weights, groups), Axes({0}, 3, spatial, {2, 1}));
}

ir::Value* ConvTransposeWeights(ir::Builder& b, ir::Value* weights, int64_t groups, int spatial) {
  return Transpose(b, SplitGroups(b, weights, groups), Axes({0}, 3, spatial, {1, 2}));
}

Term GroupWeights(Term weights, int64_t groups, int spatial) {
  if (groups < 1) weights.builder().Fail(OutOfRange("the number of groups is ", groups));
  return weights.Reshape({weights.Sizes(0, -1), groups, weights.Size(-1) / groups})
      .Transpose(Axes({spatial + 1}, 0, spatial + 1, {spatial + 2}));
}

// Over more than two axes, in steps, which gives the same.
Term PoolImage(Term image, const PoolAttrs& attrs) {
  const int spatial = static_cast<int>(attrs.kernel.size());
  if (spatial <= 2) return image.Invoke(ops::kPool, {}, attrs);
  const auto along = [&](int first, int end) {
    PoolAttrs part = {attrs.kind, {}, {.padding = attrs.window.padding}, attrs.rounding};
    for (int axis = first; axis < end; ++axis) {
      part.kernel.push_back(attrs.kernel[axis]);
      part.window.strides.push_back(attrs.window.stride(axis));
      part.window.dilations.push_back(attrs.window.dilation(axis));
      part.window.pads.push_back(attrs.window.head(axis));
    }
    for (int axis = first; axis < end; ++axis) part.window.pads.push_back(attrs.window.tail(axis));
    return part;
  };
  const int outer = spatial - 2;
  const Term planes = image.Reshape({image.Sizes(0, -3).Product(), image.Sizes(-3)})
                          .Invoke(ops::kPool, {}, along(outer, spatial));
  image = planes.Reshape({image.Sizes(0, -3), planes.Sizes(1)});
  for (int axis = 0; axis < outer; ++axis) {
    const Term lines = image.Around(1 + axis).Invoke(ops::kPool, {}, along(axis, axis + 1));
    image = lines.Reshape({image.Sizes(0, 1 + axis), lines.Size(1), image.Sizes(2 + axis)});
  }
  return image;
}

Term NearestAlong(Term x, int64_t axis, Term size, Term step, float offset, Fn rounding) {
  const Term positions = (size.As(DType::kInt64).Iota().As(DType::kFloat32) + offset) * step;
  return x.Gather(axis, Min(positions.Apply(rounding).As(DType::kInt64), x.Size(axis) - 1));
}

Term SampleGrid(Term x, Term grid, int spatial, const SampleAttrs& attrs) {
  const Term shares = grid.As(x.dtype()).Reverse(-1) + 1;
  const Term sizes = x.Sizes(2).As(x.dtype());
  const Term points =
      attrs.corners_are_centers ? shares / 2 * (sizes - 1) : (shares * sizes - 1) / 2;
  return ChannelsFirst(ChannelsLast(x, spatial).Invoke(ops::kSample, {points}, attrs), spatial);
}

Term Stack(ir::Builder& b, const ir::Values& parts, int64_t axis) {
  ir::Values rows;
  for (ir::Value* part : parts) rows.push_back(Term(b, part).Unsqueeze(axis));
  return {b, b.Invoke(ops::kConcat, rows, {axis})};
}

ir::Values Unstack(Term x, int64_t axis, int count) {
  x = x.Require(x.Size(axis).Equals(count), "the axis and the number of parts differ");
  ir::Values parts;
  for (int i = 0; i < count; ++i) parts.push_back(x.Gather(axis, i));
  return parts;
}

ir::Values SplitAlong(Term x, int64_t axis, Term sizes, int count) {
  if (sizes) {
    sizes = sizes.As(DType::kInt64);
    sizes = sizes.Equals(-1).Where(x.Size(axis) - sizes.Sum(0) - 1, sizes);
  } else {
    x = x.Require((x.Size(axis) % count).Equals(0), "the axis cannot be split evenly");
  }
  return x.builder().InvokeAll(ops::kSplit, {x, sizes}, {axis}, count);
}

Term ArgExtreme(Term x, int64_t axis, bool largest) {
  ir::Builder& b = x.builder();
  if (x.dtype() == DType::kBool) x = x.As(DType::kUint8);
  return x.With(b.InvokeAll(ops::kTopK, {x, List(b, {1})}, {axis, largest}, 2)[1]);
}

Term FloorDivide(Term a, Term b) {
  return IsFloat(a.dtype()) ? (a / b).Apply(Fn::kFloor) : (a - a % b) / b;
}

Term ReverseSequences(Term x, Term lengths, int64_t time_axis, int64_t batch_axis) {
  const Term times = x.Size(time_axis).Iota().Along(x, time_axis);
  lengths = lengths.As(DType::kInt64).Along(x, batch_axis);
  const Term sources = (times < lengths).Where(lengths - 1 - times, times);
  return x.Invoke(ops::kGatherElements, {sources.Expand({x.Sizes()})}, {time_axis});
}

Term RangeInOwnType(Term start, Term stop, Term step) {
  if (!IsFloat(start.dtype())) return start.Invoke(ops::kRange, {stop, step});
  step = step.Require(~step.Equals(0), "a range's step is 0", RequireAttrs::Failure::kZeroStep);
  const Term length = ((stop - start) / step).Apply(Fn::kCeil);
  const Term checked =
      length.Require(Abs(length) < 0x1p63, "a range's length is not a finite number",
                     RequireAttrs::Failure::kOutOfRange);
  return checked.As(DType::kInt64).Iota().As(start.dtype()) * step + start;
}

ir::Value* ReduceAlong(ir::Builder& b, ir::Value* x, ir::Value* axes, const ReduceAttrs& attrs) {
  const DType dtype = x->type.dtype;
  const bool is_logical =
      dtype == DType::kBool && (attrs.kind == Reduction::kMin || attrs.kind == Reduction::kMax);
  if (is_logical && x->type.HasRank(0) && axes->type.elements && axes->type.elements->empty()) {
    return x;
  }
  return Cast(b,
              b.Invoke(ops::kReduce, {Cast(b, x, is_logical ? DType::kUint8 : dtype), axes}, attrs),
              dtype);
}

Window Tidied(Window window) {
  for (auto [list, usual] :
       {std::pair{&window.strides, 1}, {&window.dilations, 1}, {&window.pads, 0}}) {
    if (std::ranges::count(*list, usual) == std::ssize(*list)) list->clear();
  }
  return window;
}

ScaleAndShift BatchNorm::AsAffine(ir::Builder& b) const {
  ir::Value* deviation = Apply(
      b, Fn::kSqrt, {Apply(b, Fn::kAdd, {variance, Scalar(b, variance->type.dtype, epsilon)})});
  ir::Value* scale = Apply(b, Fn::kDivide, {gamma, deviation});
  return {scale, Apply(b, Fn::kSubtract, {beta, Apply(b, Fn::kMultiply, {mean, scale})})};
}

}  // namespace vmexe
