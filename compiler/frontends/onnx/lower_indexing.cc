// Gathers and scatters.

#include "compiler/frontends/layers.h"
#include "compiler/frontends/onnx/operator_table.h"

namespace vmexe {
namespace onnx {
namespace {

Values Gather(NodeContext& n) { return {n.Input(0).Gather(n.Integer("axis", 0), n.Input(1))}; }

Values GatherElements(NodeContext& n) {
  return {n.Input(0).Invoke(ops::kGatherElements, {n.Input(1)}, {n.Integer("axis", 0)})};
}

Values GatherNd(NodeContext& n) {
  return {n.Input(0).Invoke(ops::kGatherNd, {n.Input(1)}, {n.Integer("batch_dims", 0)})};
}

template <typename Attrs>
Values Scatter(NodeContext& n, const TypedOperator<Attrs>& op, Attrs attrs) {
  constexpr int kMean = 5;
  const int reduction = n.Choice("reduction", {"none", "add", "mul", "min", "max", "mean"});
  attrs.update = reduction == kMean ? Update::kAdd : static_cast<Update>(reduction);
  const DType dtype = n.Input(0).dtype();
  // Updates are combined as numbers, and a sum for a mean needs room.
  DType working = attrs.update == Update::kReplace || IsNumber(dtype) ? dtype : DType::kFloat32;
  if (reduction == kMean && dtype != DType::kUint64)
    working = IsInteger(dtype) ? DType::kInt64 : DType::kFloat64;
  const Term data = n.Input(0).As(working);
  const Term updates = n.Input(2).As(working);
  const Term y = data.Invoke(op, {n.Input(1), updates}, attrs);
  if (reduction != kMean) return {y.As(dtype)};
  const auto ones = [](Term like) { return like.Number(1).Expand({like.Sizes()}); };
  const Term counts = ones(data).Invoke(op, {n.Input(1), ones(updates)}, attrs);
  return {((IsInteger(dtype) ? y - y % counts : y) / counts).As(dtype)};
}

Values ScatterElements(NodeContext& n) {
  return Scatter(n, ops::kScatterElements, {{}, n.Integer("axis", 0)});
}

Values ScatterNd(NodeContext& n) { return Scatter(n, ops::kScatterNd, {}); }

Values Compress(NodeContext& n) {
  const Term x = n.Has("axis") ? n.Input(0) : n.Input(0).Flat();
  return {x.Gather(n.Integer("axis", 0), n.Input(1).WithRank(1).Invoke(ops::kNonZero).Squeeze(0))};
}

Values OneHot(NodeContext& n) {
  const int64_t axis = n.Integer("axis", -1);
  const Term depth = n.Input(1).As(DType::kInt64).Reshape({});
  Term indices = n.Input(0).As(DType::kInt64).Unsqueeze(axis);
  if (n.opset() >= 11) indices = (indices < 0).Where(indices + depth, indices);
  return {indices.Equals(depth.Iota().Along(indices, axis))
              .Where(n.Input(2).Gather(0, 1), n.Input(2).Gather(0, 0))};
}

Values ReverseSequence(NodeContext& n) {
  return {ReverseSequences(n.Input(0), n.Input(1), n.Integer("time_axis", 0),
                           n.Integer("batch_axis", 1))};
}

constexpr OperatorEntry kOperators[] = {
    {"Compress", Compress, Halves::kKept},
    {"Gather", Gather, Halves::kKept},
    {"GatherElements", GatherElements, Halves::kKept},
    {"GatherND", GatherNd, Halves::kKept},
    {"OneHot", OneHot, Halves::kKept},
    {"ReverseSequence", ReverseSequence, Halves::kKept},
    {"Scatter", ScatterElements, Halves::kKept},
    {"ScatterElements", ScatterElements, Halves::kKept},
    {"ScatterND", ScatterNd, Halves::kKept},
};

}  // namespace

OperatorEntries IndexingOperators() { return kOperators; }

}  // namespace onnx
}  // namespace vmexe
