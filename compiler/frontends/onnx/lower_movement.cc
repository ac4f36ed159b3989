// Operators that make, reshape, cut or sample tensors.

#include "compiler/frontends/onnx/node_context.h"

namespace vmexe {
namespace onnx {
namespace {

Values Identity(NodeContext& n) { return {n.Input(0)}; }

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
  return {n.builder().Invoke(ops::kConcat, n.AllInputs(), {n.Integer("axis")})};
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
  Value* value = n.opset() < 11 ? n.Number(n.Real("value", 0)) : n.OptionalInput(2);
  return {n.builder().Invoke(ops::kPad,
                             {n.Input(0), n.ListArgument("pads", 1, 11), value, n.OptionalInput(3)},
                             {n.Choice<PadMode>("mode", {"constant", "reflect", "edge", "wrap"})})};
}

Values Gather(NodeContext& n) {
  return {n.builder().Invoke(ops::kGather, {n.Input(0), n.Input(1)}, {n.Integer("axis", 0)})};
}

Values ScatterNd(NodeContext& n) {
  n.Choice("reduction", {"none"});
  return {n.builder().Invoke(ops::kScatterNd, {n.Input(0), n.Input(1), n.Input(2)})};
}

// Upsample, and Resize at opset 10.
Values Upsample(NodeContext& n) {
  const Attribute* listed = n.opset() < 9 ? n.Take("scales", Attribute::REALS) : nullptr;
  Value* scales = listed != nullptr ? n.builder().Constant(HostTensor::Of<float>(
                                          DType::kFloat32, {listed->reals_size()}, listed->reals()))
                                    : n.Input(1);
  const ResizeAttrs attrs = {n.Choice<Interpolation>("mode", {"nearest", "linear"}),
                             Coordinates::kAsymmetric, NearestRounding::kCeilIfShrinking};
  return {n.builder().Invoke(ops::kResize, {n.Input(0), scales}, attrs)};
}

Values Resize(NodeContext& n) {
  if (n.opset() < 11) return Upsample(n);
  const ResizeAttrs attrs = {
      n.Choice<Interpolation>("mode", {"nearest", "linear", "cubic"}),
      n.Choice<Coordinates>("coordinate_transformation_mode",
                            {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                             "align_corners", "asymmetric", "tf_half_pixel_for_nn"}),
      n.Choice<NearestRounding>("nearest_mode",
                                {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}),
      n.Real("cubic_coeff_a", -0.75f), n.Integers("axes")};
  n.RequireDefault("antialias", 0);
  n.RequireDefault("exclude_outside", 0);
  n.Choice("keep_aspect_ratio_policy", {"stretch"});
  n.Ignore("extrapolation_value");  // Like input 1, it concerns tf_crop_and_resize only.
  return {n.builder().Invoke(ops::kResize, {n.Input(0), n.OptionalInput(2), n.OptionalInput(3)},
                             attrs)};
}

constexpr OperatorEntry kOperators[] = {
    {"Concat", Concat},
    {"Constant", Constant},
    {"ConstantOfShape", ConstantOfShape},
    {"Expand", Expand},
    {"Flatten", Flatten},
    {"Gather", Gather},
    {"Identity", Identity},
    {"Pad", Pad},
    {"Reshape", ReshapeOperator},
    {"Resize", Resize},
    {"ScatterND", ScatterNd},
    {"Shape", ShapeOperator},
    {"Size", Size},
    {"Slice", Slice},
    {"Split", Split},
    {"Squeeze", Squeeze},
    {"Tile", Tile},
    {"Transpose", TransposeOperator},
    {"Unsqueeze", Unsqueeze},
    {"Upsample", Upsample},
};

}  // namespace

absl::Span<const OperatorEntry> MovementOperators() { return kOperators; }

}  // namespace onnx
}  // namespace vmexe
