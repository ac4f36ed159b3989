#include "compiler/frontends/layers.h"

#include <algorithm>
#include <utility>

namespace vmexe {
namespace {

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
    if (std::count(list->begin(), list->end(), usual) == std::ssize(*list)) list->clear();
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
