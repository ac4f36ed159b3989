// Operators that make, reshape, join and pad tensors.

#include "compiler/frontends/tf_family/lowerings.h"

namespace vmexe {
namespace tf_family {
namespace {

Term Filled(Term like, int value) { return like.Number(value).Expand({like.Sizes()}); }

Values ZerosLike(const Operation& n) { return {Filled(n.Input(0), 0)}; }
Values OnesLike(const Operation& n) { return {Filled(n.Input(0), 1)}; }
Values Fill(const Operation& n) { return {n.Input(1).Reshape({}).Expand({n.Input(0)})}; }
Values BroadcastTo(const Operation& n) { return {n.Input(0).Expand({n.Input(1)})}; }
Values Tile(const Operation& n) { return {n.Input(0).Invoke(ops::kTile, {n.Input(1)})}; }
Values Reshape(const Operation& n) { return {n.Input(0).Reshape({n.Input(1)})}; }
Values ExpandDims(const Operation& n) {
  return {n.Input(0).Invoke(ops::kUnsqueeze, {n.Input(1).Flat()})};
}
Values ShapeOperator(const Operation& n) {
  return {n.Input(0).Sizes().As(n.Type("out_type", DType::kInt32))};
}
Values Rank(const Operation& n) {
  return {n.Input(0).Sizes().Sizes().Reshape({}).As(DType::kInt32)};
}
Values Size(const Operation& n) {
  return {n.Input(0).Sizes().Product().Reshape({}).As(n.Type("out_type", DType::kInt32))};
}
Values Pack(const Operation& n) { return {Stack(n.builder(), n.Inputs(), n.Integer("axis", 0))}; }
Values Unpack(const Operation& n) {
  return Unstack(n.Input(0), n.Integer("axis", 0), n.num_outputs());
}
Values Split(const Operation& n) {
  return SplitAlong(n.Input(1), n.KnownInteger(n.Input(0)), n.With(nullptr), n.num_outputs());
}
Values SplitV(const Operation& n) {
  return SplitAlong(n.Input(0), n.KnownInteger(n.Input(2)), n.Input(1), n.num_outputs());
}

Values ReverseSequence(const Operation& n) {
  return {
      ReverseSequences(n.Input(0), n.Input(1), n.Integer("seq_dim"), n.Integer("batch_dim", 0))};
}

Values ConcatV2(const Operation& n) {
  return {n.builder().Invoke(ops::kConcat, n.Inputs(/*dropped=*/1),
                             {n.KnownInteger(n.Input(n.num_inputs() - 1))})};
}

Values Concat(const Operation& n) {
  const Values inputs = n.Inputs();
  return {n.builder().Invoke(ops::kConcat, Values(inputs.begin() + 1, inputs.end()),
                             {n.KnownInteger(inputs[0])})};
}

Values ShapeN(const Operation& n) {
  Values shapes = n.Inputs();
  for (Value*& value : shapes) value = n.With(value).Sizes().As(n.Type("out_type", DType::kInt32));
  return shapes;
}

Values Squeeze(const Operation& n) {
  const std::vector<int64_t> axes = n.Integers("squeeze_dims");
  return {n.Input(0).Invoke(ops::kSqueeze, {axes.empty() ? nullptr : List(n.builder(), axes)})};
}

Values TransposeOperator(const Operation& n) { return {n.Input(0).Transpose(n.Known(n.Input(1)))}; }

Values ReverseV2(const Operation& n) {
  const Term axes = n.Input(1).Flat();
  const auto each = [&](int64_t value) { return n.List({value}).Expand({axes.Sizes()}); };
  return {n.Input(0).Slice(axes, each(-1), each(INT64_MIN), each(-1))};
}

Values BroadcastArgs(const Operation& n) {
  const Term rank = Max(n.Input(0).Size(0), n.Input(1).Size(0));
  const Term a = n.Input(0).Pad(0, rank - n.Input(0).Size(0), 0, 1);
  const Term b = n.Input(1).Pad(0, rank - n.Input(1).Size(0), 0, 1);
  return {a.Equals(1).Where(b, a).Require(a.Equals(b) | a.Equals(1) | b.Equals(1),
                                          "the shapes do not broadcast")};
}

Values Range(const Operation& n) {
  const Term start = n.Input(0).Reshape({});
  const Term stop = n.Input(1).Reshape({});
  const Term step = n.Input(2).Reshape({});
  const Term leads_away = ((step > 0) & (stop < start)) | ((step < 0) & (stop > start));
  const Term range = RangeInOwnType(start, stop, step);
  return {range.Require(~leads_away, "a range's step leads away from its end",
                        RequireAttrs::Failure::kOutOfRange)};
}

// From [axes, 2] to all heads and then all tails.
Term HeadsThenTails(Term pairs) {
  const Term list = pairs.Transpose({1, 0}).Flat().As(DType::kInt64);
  return list.Require(list >= 0, "a padding is negative", RequireAttrs::Failure::kOutOfRange);
}

Values Pad(const Operation& n) {
  const Term value = n.OptionalInput(2);
  return {n.Input(0).Invoke(ops::kPad,
                            {HeadsThenTails(n.Input(1)), value ? value.Reshape({}) : value})};
}

Values MirrorPad(const Operation& n) {
  Term x = n.Input(0);
  const int repeats_edge = n.Choice("mode", {"REFLECT", "SYMMETRIC"});
  const Term pads = n.Input(1).As(DType::kInt64);
  x = x.Require(pads < Max(x.Sizes().Unsqueeze(1) + repeats_edge, 1),
                "a padding is wider than the input", RequireAttrs::Failure::kOutOfRange);
  if (repeats_edge == 0) return {x.Invoke(ops::kPad, {HeadsThenTails(pads)}, {PadMode::kReflect})};
  for (int axis = 0; axis < n.LengthOf(pads) / 2; ++axis) {
    const Term head = x.Slice(axis, 0, pads.Gather(0, axis).Gather(0, 0));
    const Term tail = x.Slice(axis, x.Size(axis) - pads.Gather(0, axis).Gather(0, 1));
    x = head.Reverse(axis).Concat(axis, {x, tail.Reverse(axis)});
  }
  return {x};
}

Term SpatialAxes(const Operation& n, int spatial) { return n.List(Axes({}, 1, spatial)); }

Values SpaceToBatchNd(const Operation& n) {
  const int spatial = static_cast<int>(n.LengthOf(n.Input(1)));
  const Term blocks = n.Input(1).As(DType::kInt64);
  const Term x = n.Input(0).Invoke(
      ops::kPad, {HeadsThenTails(n.Input(2)), n.OptionalInput(3), SpatialAxes(n, spatial)});
  const Term counts = x.Sizes(1, 1 + spatial) / blocks;
  std::vector<int64_t> order(2 * spatial + 2);
  for (int axis = 0; axis < spatial; ++axis) {
    order[axis] = 2 + 2 * axis;
    order[spatial + 1 + axis] = 1 + 2 * axis;
  }
  order.back() = 2 * spatial + 1;
  return {x.Reshape(
               {x.Size(0), Stack(n.builder(), {counts, blocks}, 1), x.Sizes(1 + spatial).Product()})
              .Transpose(order)
              .Reshape({x.Size(0) * blocks.Product(), counts, x.Sizes(1 + spatial)})};
}

Values BatchToSpaceNd(const Operation& n) {
  const Term x = n.Input(0);
  const int spatial = static_cast<int>(n.LengthOf(n.Input(1)));
  const Term blocks = n.Input(1).As(DType::kInt64);
  const Term batch = x.Size(0) / blocks.Product();
  std::vector<int64_t> order = {spatial};
  for (int axis = 0; axis < spatial; ++axis) order.insert(order.end(), {spatial + 1 + axis, axis});
  order.push_back(2 * spatial + 1);
  return {x.Reshape({blocks, batch, x.Sizes(1, 1 + spatial), x.Sizes(1 + spatial).Product()})
              .Transpose(order)
              .Reshape({batch, x.Sizes(1, 1 + spatial) * blocks, x.Sizes(1 + spatial)})
              .Invoke(ops::kPad, {-HeadsThenTails(n.Input(2)), nullptr, SpatialAxes(n, spatial)})};
}

constexpr Lowering kLowerings[] = {
    {"BatchToSpaceND", BatchToSpaceNd},
    {"BroadcastArgs", BroadcastArgs},
    {"BroadcastTo", BroadcastTo},
    {"Concat", Concat},
    {"ConcatV2", ConcatV2},
    {"ExpandDims", ExpandDims},
    {"Fill", Fill},
    {"MirrorPad", MirrorPad},
    {"OnesLike", OnesLike},
    {"Pack", Pack},
    {"Pad", Pad},
    {"PadV2", Pad},
    {"Range", Range},
    {"Rank", Rank},
    {"Reshape", Reshape},
    {"ReverseSequence", ReverseSequence},
    {"ReverseV2", ReverseV2},
    {"Shape", ShapeOperator},
    {"ShapeN", ShapeN},
    {"Size", Size},
    {"SpaceToBatchND", SpaceToBatchNd},
    {"Split", Split},
    {"SplitV", SplitV},
    {"Squeeze", Squeeze},
    {"Tile", Tile},
    {"Transpose", TransposeOperator},
    {"Unpack", Unpack},
    {"ZerosLike", ZerosLike},
};

}  // namespace

Lowerings MovementLowerings() { return kLowerings; }

}  // namespace tf_family
}  // namespace vmexe
