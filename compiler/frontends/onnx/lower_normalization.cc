// Norms, softmax, and the losses built on it.

#include <limits>
#include <vector>

#include "compiler/frontends/layers.h"
#include "compiler/frontends/onnx/operator_table.h"

namespace vmexe {
namespace onnx {
namespace {

Term ScaleChannels(Term x, Term scale, Term shift) {
  return x.Apply(Fn::kMultiplyAdd,
                 {scale.As(x.dtype()).Along(x, 1), shift.As(x.dtype()).Along(x, 1)});
}

struct Moments {
  Moments(Term x, Term axes) : mean(x.Mean(axes)), variance(((x - mean) * (x - mean)).Mean(axes)) {}

  Term mean;
  Term variance;
};

Values BatchNormalization(NodeContext& n) {
  const Term x = n.Input(0);
  const float momentum = n.Real("momentum", 0.9f);
  const auto parameter = [&](int index) { return n.Input(index).As(x.dtype()); };
  BatchNorm norm = {parameter(1), parameter(2), parameter(3), parameter(4),
                    n.Real("epsilon", 1e-5f)};
  Values results = {nullptr};
  if (n.Flag("training_mode")) {
    const Moments batch(x, Join(n.builder(), {0, x.Axes(2)}));
    norm.mean = batch.mean.Flat();
    norm.variance = batch.variance.Flat();
    for (const auto& [index, current] : {std::pair{3, norm.mean}, {4, norm.variance}}) {
      n.SetResultType(index - 2, n.DeclaredType(index));
      results.push_back(parameter(index) * momentum + n.With(current) * (1 - momentum));
    }
  }
  const auto [scale, shift] = norm.AsAffine(n.builder());
  // Before opset 9, the parameters may cover every axis but the batch.
  results[0] = n.Flag("spatial", true) ? ScaleChannels(x, n.With(scale), n.With(shift))
                                       : x.Apply(Fn::kMultiplyAdd, {scale, shift});
  return results;
}

Term Normalize(Term x, int64_t axis, float epsilon, bool center = true) {
  return x.Invoke(ops::kNormalize, {}, {{}, axis, epsilon, center});
}

// The statistics are never less precise than either the input or the stash type.
Term Stashed(Term x, DType stash) { return stash == DType::kFloat64 ? x.As(stash) : x; }

Values InstanceNormalization(NodeContext& n) {
  return {
      ScaleChannels(Normalize(n.Input(0), 2, n.Real("epsilon", 1e-5f)), n.Input(1), n.Input(2))};
}

Values GroupNormalization(NodeContext& n) {
  const Term x = n.Input(0);
  const int64_t groups = n.Integer("num_groups");
  const Term grouped = x.Reshape({x.Size(0), groups, x.Size(1) / groups * x.Sizes(2).Product()});
  const Term y = Normalize(Stashed(grouped, n.Type("stash_type", DType::kFloat32)), 2,
                           n.Real("epsilon", 1e-5f))
                     .As(x.dtype());
  // Before opset 21, each group has one scale and one bias.
  if (n.opset() < 21) return {ScaleChannels(y, n.Input(1), n.Input(2)).Reshape({x.Sizes()})};
  return {ScaleChannels(y.Reshape({x.Sizes()}), n.Input(1), n.Input(2))};
}

template <bool kCenter>
Values LayerNormalization(NodeContext& n) {
  const DType stash = n.Type("stash_type", DType::kFloat32);
  const Term x = Stashed(n.Input(0), stash);
  const Term scale = n.Input(1);
  const int64_t axis = n.Integer("axis", -1);
  const float epsilon = n.Real("epsilon", 1e-5f);
  const Term normalized = Normalize(x, axis, epsilon, kCenter).As(scale.dtype());
  const Term y = n.OptionalInput(2) ? normalized.Apply(Fn::kMultiplyAdd, {scale, n.Input(2)})
                                    : normalized * scale;
  n.SetResultType(0, n.DeclaredType(1));
  if (!n.Wants(1) && !n.Wants(2)) return {y};

  const Moments moments(x, x.Axes().Slice(0, axis));
  for (int output : {1, 2}) n.SetResultType(output, stash);
  return {y, moments.mean, 1 / Sqrt(moments.variance + epsilon)};
}

Values MeanVarianceNormalization(NodeContext& n) {
  const Term x = n.Input(0);
  const std::vector<int64_t> axes =
      n.Has("axes") ? n.Integers("axes") : std::vector<int64_t>{0, 2, 3};
  const Moments moments(x, axes.empty() ? x.Axes() : n.With(List(n.builder(), axes)));
  return {(x - moments.mean) / (Sqrt(moments.variance) + n.Real("epsilon", 1e-9f))};
}

// Scaled by the largest magnitude, so that the squares neither overflow nor vanish.
Values LpNormalization(NodeContext& n) {
  const int64_t axis = n.Integer("axis", -1);
  const int64_t p = n.Integer("p", 2);
  if (p != 1 && p != 2) n.Refuse(absl::StrCat("p=", p));
  const Term largest = Abs(n.Input(0)).Reduce(Reduction::kMax, axis);
  const Term x =
      n.Input(0) /
      ((largest > 0) & (largest < std::numeric_limits<double>::infinity())).Where(largest, 1);
  const Term norm = p == 1 ? Abs(x).Sum(axis) : Sqrt((x * x).Sum(axis));
  return {x / norm.Equals(0).Where(1, norm)};
}

Values Lrn(NodeContext& n) {
  const Term x = n.Input(0);
  const int64_t size = n.Integer("size");
  const PoolAttrs across_channels = {
      Pooling::kAverageWithPadding, {size}, {.pads = {(size - 1) / 2, size / 2}}};
  const Term means = (x * x).Around(1).Invoke(ops::kPool, {}, across_channels).Reshape({x.Sizes()});
  const Term base = means * n.Real("alpha", 1e-4f) + n.Real("bias", 1);
  const float beta = n.Real("beta", 0.75f);
  return {x / (beta == 0.75f ? Sqrt(base) * Sqrt(Sqrt(base)) : Pow(base, beta))};
}

// Before opset 13, these work on all the axes from `axis` on, as one.
template <Term (*kAlongAxis)(Term, int64_t)>
Values OverAxis(NodeContext& n) {
  const Term x = n.Input(0);
  const int64_t axis = n.Integer("axis", n.opset() < 13 ? 1 : -1);
  const bool is_last = axis == -1 || (x->type.shape && axis == x->type.rank() - 1);
  if (n.opset() >= 13 || is_last) return {kAlongAxis(x, axis)};
  return {kAlongAxis(n.With(FlattenAt(n.builder(), x, axis)), -1).Reshape({x.Sizes()})};
}

Term Softmax(Term x, int64_t axis) { return x.Invoke(ops::kSoftmax, {}, {axis}); }

Term LogSoftmax(Term x, int64_t axis) { return x.Invoke(ops::kSoftmax, {}, {axis, /*log=*/true}); }

Term Hardmax(Term x, int64_t axis) {
  Value* best = x.builder().InvokeAll(ops::kTopK, {x, Min(x.Size(axis), 1)}, {axis}, 2)[1];
  return x.Size(axis).Iota().Along(x, axis).Equals(best).As(x.dtype());
}

Term NegativeLogLikelihood(NodeContext& n, Term log_probabilities) {
  Term labels = n.Input(1).As(DType::kInt64);
  Term counts = labels.Equals(labels);
  if (n.Has("ignore_index")) {
    counts = ~labels.Equals(n.Integer("ignore_index"));
    labels = counts.Where(labels, 0);
  }
  labels = labels.Require(labels >= 0, "a label is negative", RequireAttrs::Failure::kOutOfRange);
  const Term picked =
      log_probabilities.Invoke(ops::kGatherElements, {labels.Unsqueeze(1)}, {1}).Squeeze(1);
  const Term weights =
      counts.Where(n.OptionalInput(2) ? n.Input(2).Gather(0, labels) : picked.Number(1), 0);
  const Term losses = -counts.Where(picked, 0) * weights;
  const int reduction = n.Choice("reduction", {"mean", "sum", "none"});
  if (reduction == 2) return losses;
  const Term total = losses.Invoke(ops::kReduce);
  return reduction == 1 ? total : total / weights.Invoke(ops::kReduce);
}

Values NegativeLogLikelihoodLoss(NodeContext& n) { return {NegativeLogLikelihood(n, n.Input(0))}; }

Values SoftmaxCrossEntropyLoss(NodeContext& n) {
  const Term log_probabilities = LogSoftmax(n.Input(0), 1);
  return {NegativeLogLikelihood(n, log_probabilities), log_probabilities};
}

constexpr OperatorEntry kOperators[] = {
    {"BatchNormalization", BatchNormalization, Halves::kWidened,
     "The training outputs of opsets before 14"},
    {"GroupNormalization", GroupNormalization},
    {"Hardmax", OverAxis<Hardmax>},
    {"InstanceNormalization", InstanceNormalization},
    {"LayerNormalization", LayerNormalization<true>},
    {"LogSoftmax", OverAxis<LogSoftmax>},
    {"LpNormalization", LpNormalization},
    {"LRN", Lrn},
    {"MeanVarianceNormalization", MeanVarianceNormalization},
    {"NegativeLogLikelihoodLoss", NegativeLogLikelihoodLoss},
    {"RMSNormalization", LayerNormalization<false>},
    {"Softmax", OverAxis<Softmax>},
    {"SoftmaxCrossEntropyLoss", SoftmaxCrossEntropyLoss},
};

}  // namespace

OperatorEntries NormalizationOperators() { return kOperators; }

}  // namespace onnx
}  // namespace vmexe
