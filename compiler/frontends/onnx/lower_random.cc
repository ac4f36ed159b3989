// Random numbers, and Dropout, which draws none outside training.

#include <bit>

#include "compiler/frontends/onnx/operator_table.h"

namespace vmexe {
namespace onnx {
namespace {

Term Draw(NodeContext& n, Term sizes, bool normal) {
  const bool seeded = n.Has("seed");
  return sizes.Invoke(ops::kRandom, {},
                      {normal, seeded, std::bit_cast<int32_t>(n.Real("seed", 0))});
}

template <bool kNormal, bool kLike>
Values Random(NodeContext& n) {
  const Term sizes = kLike ? n.Input(0).Sizes() : n.With(List(n.builder(), n.Integers("shape")));
  const DType dtype = n.Type("dtype", kLike ? n.Input(0).dtype() : DType::kFloat32);
  const float offset = n.Real(kNormal ? "mean" : "low", 0);
  const float scale = kNormal ? n.Real("scale", 1) : n.Real("high", 1) - offset;
  const Term numbers = Draw(n, sizes, kNormal);
  return {(scale == 1 && offset == 0 ? numbers : numbers * scale + offset).As(dtype)};
}

Values Bernoulli(NodeContext& n) {
  const Term p = n.Input(0);
  return {(Draw(n, p.Sizes(), false) < p.As(DType::kFloat32)).As(n.Type("dtype", p.dtype()))};
}

// A sample is the number of classes whose running total a random number has reached.
Values Multinomial(NodeContext& n) {
  const Term logits = n.Input(0).WithRank(2).As(DType::kFloat32);
  const Term totals = logits.Invoke(ops::kSoftmax).Invoke(ops::kCumulate, {List(n.builder(), {1})});
  const Term draws =
      Draw(n, Join(n.builder(), {logits.Size(0), n.Integer("sample_size", 1)}), false) *
      totals.Slice(1, -1);
  const Term reached = totals.Slice(1, 0, -1).Unsqueeze(1) <= draws.Unsqueeze(2);
  return {reached.As(DType::kInt32).Sum(2).Squeeze(2).As(n.Type("dtype", DType::kInt32))};
}

Values Dropout(NodeContext& n) {
  n.Ignore("ratio");  // These, and input 1, concern training only.
  n.Ignore("seed");
  Term x = n.Input(0);
  if (const Term training = n.OptionalInput(2)) {
    const Term drops = n.OptionalInput(1) ? training & ~n.Input(1).Widened().Equals(0) : training;
    x = x.Require(~drops, "training_mode is not supported", RequireAttrs::Failure::kUnsupported);
  }
  if (!n.Wants(1)) return {x};
  return {x, x.Number(1).As(n.opset() < 10 ? x.dtype() : DType::kBool).Expand({x.Sizes()})};
}

constexpr OperatorEntry kOperators[] = {
    {"Bernoulli", Bernoulli, Halves::kKept},
    {"Dropout", Dropout, Halves::kKept, "Training mode with a ratio above 0"},
    {"Multinomial", Multinomial, Halves::kKept},
    {"RandomNormal", Random<true, false>, Halves::kKept},
    {"RandomNormalLike", Random<true, true>, Halves::kKept},
    {"RandomUniform", Random<false, false>, Halves::kKept},
    {"RandomUniformLike", Random<false, true>, Halves::kKept},
};

}  // namespace

OperatorEntries RandomOperators() { return kOperators; }

}  // namespace onnx
}  // namespace vmexe
