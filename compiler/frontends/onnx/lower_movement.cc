// Operators that make, reshape and cut tensors.

#include <algorithm>
#include <vector>

#include "compiler/frontends/layers.h"
#include "compiler/frontends/onnx/operator_table.h"

namespace vmexe {
namespace onnx {
namespace {

Values Identity(NodeContext& n) { return {n.AnyInput(0)}; }

Values Constant(NodeContext& n) {
  ir::Builder& b = n.builder();
  if (const Attribute* a = n.Take("value", Attribute::TENSOR)) {
    return {n.surroundings().ImportTensor(a->tensor())};
  }
  if (const Attribute* a = n.Take("value_float", Attribute::REAL)) {
    return {Scalar(b, DType::kFloat32, a->real())};
  }
  if (const Attribute* a = n.Take("value_int", Attribute::INTEGER)) {
    return {b.Constant(HostTensor::Of<int64_t>(DType::kInt64, {}, {a->integer()}))};
  }
  if (const Attribute* a = n.Take("value_floats", Attribute::REALS)) {
    return {b.Constant(HostTensor::Of<float>(DType::kFloat32, {a->reals_size()}, a->reals()))};
  }
  if (const Attribute* a = n.Take("value_ints", Attribute::INTEGERS)) {
    return {List(b, a->integers())};
  }
  return {};
}

Values ConstantOfShape(NodeContext& n) {
  ir::Builder& b = n.builder();
  const Attribute* value = n.Take("value", Attribute::TENSOR);
  Value* element = value != nullptr
                       ? Reshape(b, n.surroundings().ImportTensor(value->tensor()), List(b, {}))
                       : Scalar(b, DType::kFloat32, 0);
  return {b.Invoke(ops::kExpand, {element, n.Input(0)})};
}

Values ShapeOperator(NodeContext& n) {
  Value* sizes = ShapeOf(n.builder(), n.Input(0));
  const int64_t begin = n.Integer("start", 0);
  const int64_t end = n.Integer("end", INT64_MAX);
  return {begin == 0 && end == INT64_MAX ? sizes : SubList(n.builder(), sizes, begin, end)};
}

Values Size(NodeContext& n) {
  return {
      n.builder().Invoke(ops::kReduce, {ShapeOf(n.builder(), n.Input(0))}, {Reduction::kProduct})};
}

Values ReshapeOperator(NodeContext& n) {
  return {n.builder().Invoke(ops::kReshape, {n.Input(0), n.Input(1)},
                             {.zero_copies = !n.Flag("allowzero")})};
}

Values Flatten(NodeContext& n) {
  return {FlattenAt(n.builder(), n.Input(0), n.Integer("axis", 1))};
}

Values Squeeze(NodeContext& n) {
  return {n.builder().Invoke(ops::kSqueeze, {n.Input(0), n.ListArgument("axes", 1, 13)})};
}

Values Unsqueeze(NodeContext& n) {
  return {n.builder().Invoke(ops::kUnsqueeze, {n.Input(0), n.ListArgument("axes", 1, 13)})};
}

Values TransposeOperator(NodeContext& n) {
  return {Transpose(n.builder(), n.Input(0), n.Integers("perm"))};
}

Values Slice(NodeContext& n) {
  const Values operands = {n.Input(0), n.ListArgument("starts", 1, 10),
                           n.ListArgument("ends", 2, 10), n.ListArgument("axes", 3, 10),
                           n.OptionalInput(4)};
  return {n.builder().Invoke(ops::kSlice, operands, {SliceMode::kEndClampingBegin})};
}

Values Concat(NodeContext& n) {
  // PyTorch lets an empty vector stand beside parts of any rank.
  Values parts = n.AllInputs();
  const auto is_nothing = [](const Value* part) { return part->type.StaticShape() == Shape{0}; };
  if (!std::ranges::all_of(parts, is_nothing)) std::erase_if(parts, is_nothing);
  return {n.builder().Invoke(ops::kConcat, parts, {n.Integer("axis")})};
}

Values Split(NodeContext& n) {
  n.RequireDefault("num_outputs", n.num_outputs());
  return n.builder().InvokeAll(ops::kSplit, {n.Input(0), n.ListArgument("split", 1, 13)},
                               {n.Integer("axis", 0)}, n.num_outputs());
}

Values Expand(NodeContext& n) {
  return {n.builder().Invoke(ops::kExpand, {n.Input(0), n.Input(1)})};
}

Values Tile(NodeContext& n) { return {n.builder().Invoke(ops::kTile, {n.Input(0), n.Input(1)})}; }

Values Pad(NodeContext& n) {
  Value* value = n.opset() < 11 ? n.Input(0).Number(n.Real("value", 0)) : n.OptionalInput(2);
  return {n.builder().Invoke(ops::kPad,
                             {n.Input(0), n.ListArgument("pads", 1, 11), value, n.OptionalInput(3)},
                             {n.Choice<PadMode>("mode", {"constant", "reflect", "edge", "wrap"})})};
}

Values Range(NodeContext& n) {
  n.Ignore("stash_type");  // Half-precision floats are always widened.
  return {n.Input(0).Invoke(ops::kRange, {n.Input(1), n.Input(2)})};
}

// For each row of the matrices, the column in which diagonal `k` crosses it.
Term Crossings(Term x, const ir::Argument& k) {
  const Term rows = x.Size(-2);
  return rows.Iota().Unsqueeze(1) + Min(rows.Number(0) + k, x.Size(-1));
}

Values EyeLike(NodeContext& n) {
  const Term x = n.Input(0).WithRank(2);
  return {x.Size(1).Iota().Equals(Crossings(x, n.Integer("k", 0))).As(n.Type("dtype", x.dtype()))};
}

Values Trilu(NodeContext& n) {
  const Term x = n.Input(0);
  const Term columns = x.Size(-1).Iota();
  const Term diagonal = n.OptionalInput(1) ? Crossings(x, n.Input(1)) : Crossings(x, 0);
  return {(n.Flag("upper", true) ? columns >= diagonal : columns <= diagonal).Where(x, 0)};
}

Values DepthToSpace(NodeContext& n) {
  const Term x = n.Input(0).WithRank(4);
  const int64_t block = n.Integer("blocksize");
  const Term channels = x.Size(1) / block / block;
  const Term blocks =
      n.Choice("mode", {"DCR", "CRD"}) == 0
          ? x.Reshape({x.Size(0), block, block, channels, x.Sizes(2)}).Transpose({0, 3, 4, 1, 5, 2})
          : x.Reshape({x.Size(0), channels, block, block, x.Sizes(2)})
                .Transpose({0, 1, 4, 2, 5, 3});
  return {blocks.Reshape({x.Size(0), channels, x.Sizes(2) * block})};
}

Values SpaceToDepth(NodeContext& n) {
  const Term x = n.Input(0).WithRank(4);
  const int64_t block = n.Integer("blocksize");
  const Term blocks =
      x.Reshape({x.Sizes(0, 2), x.Size(2) / block, block, x.Size(3) / block, block});
  const Term moved = n.Choice("mode", {"DCR", "CRD"}) == 0 ? blocks.Transpose({0, 3, 5, 1, 2, 4})
                                                           : blocks.Transpose({0, 1, 3, 5, 2, 4});
  return {moved.Reshape({x.Size(0), x.Size(1) * block * block, x.Sizes(2) / block})};
}

Values CenterCropPad(NodeContext& n) {
  const Term x = n.Input(0);
  const Term axes = n.Has("axes") ? n.With(List(n.builder(), n.Integers("axes"))) : x.Axes();
  // Dividing truncates, so the odd element is added or removed at the end.
  const Term growth = n.Input(1).As(DType::kInt64) - x.Size(axes);
  return {x.Pad(axes, growth / 2, growth - growth / 2)};
}

constexpr OperatorEntry kOperators[] = {
    {"CenterCropPad", CenterCropPad, Halves::kKept},
    {"Concat", Concat, Halves::kKept},
    {"Constant", Constant, Halves::kKept, "Sparse and string values"},
    {"ConstantOfShape", ConstantOfShape, Halves::kKept},
    {"DepthToSpace", DepthToSpace, Halves::kKept},
    {"Expand", Expand, Halves::kKept},
    {"EyeLike", EyeLike, Halves::kKept},
    {"Flatten", Flatten, Halves::kKept},
    {"Identity", Identity, Halves::kKept},
    {"Pad", Pad, Halves::kKept},
    {"Range", Range},
    {"Reshape", ReshapeOperator, Halves::kKept},
    {"Shape", ShapeOperator, Halves::kKept},
    {"Size", Size, Halves::kKept},
    {"Slice", Slice, Halves::kKept},
    {"SpaceToDepth", SpaceToDepth, Halves::kKept},
    {"Split", Split, Halves::kKept},
    {"Squeeze", Squeeze, Halves::kKept},
    {"Tile", Tile, Halves::kKept},
    {"Transpose", TransposeOperator, Halves::kKept},
    {"Trilu", Trilu, Halves::kKept},
    {"Unsqueeze", Unsqueeze, Halves::kKept},
};

}  // namespace

OperatorEntries MovementOperators() { return kOperators; }

}  // namespace onnx
}  // namespace vmexe
