// Matrix products.

#include <algorithm>
#include <numeric>
#include <vector>

#include "compiler/frontends/einsum.h"
#include "compiler/frontends/onnx/operator_table.h"
#include "compiler/frontends/onnx/quantized.h"

namespace vmexe {
namespace onnx {
namespace {

Values MatMul(NodeContext& n) {
  const std::optional<Term> quantized = MultiplyDequantized(n.Input(0), n.Input(1), false);
  return {quantized ? *quantized : n.Input(0).MatMul(n.Input(1))};
}

Values Gemm(NodeContext& n) {
  const auto matrix = [&](int index, bool transposed) {
    const Term x = n.Input(index);
    // From opset 29 on, A may have any rank but 0.
    const bool any_rank = index == 0 && n.opset() >= 29;

    if (any_rank && (!transposed || x->type.HasRank(1))) return x;
    // Even the identity checks the rank.
    std::vector<int64_t> permutation(any_rank ? std::max(n.RankOf(x), 2) : 2);
    std::ranges::iota(permutation, 0);
    if (transposed) std::reverse(permutation.end() - 2, permutation.end());
    return x.Transpose(permutation);
  };
  const auto scaled = [&](Term x, float factor) {
    if (factor == 1) return x;
    return IsFloat(x.dtype()) || factor == std::floor(factor) ? x * factor
                                                              : x.As(DType::kFloat64) * factor;
  };
  const Term a = matrix(0, n.Flag("transA"));
  const bool transposes_b = n.Flag("transB");
  const std::optional<Term> quantized =
      n.Input(1)->type.HasRank(2) ? MultiplyDequantized(a, n.Input(1), transposes_b) : std::nullopt;
  const Term product =
      scaled(quantized ? *quantized : a.MatMul(matrix(1, transposes_b)), n.Real("alpha", 1));
  const float beta = n.Real("beta", 1);
  if (!n.OptionalInput(2) || beta == 0) return {product.As(n.Input(0).dtype())};
  const Term addend = scaled(n.Input(2), beta);
  const DType common = std::max(product.dtype(), addend.dtype());
  return {(product.As(common) + addend.As(common)).As(n.Input(0).dtype())};
}

Values EinsumOperator(NodeContext& n) {
  return {Einsum(n.builder(), n.Text("equation"), n.AllInputs())};
}

Values Det(NodeContext& n) { return {n.Input(0).Invoke(ops::kDeterminant)}; }

// Each group multiplies the rows that chose it, so no weights are copied for a row.
Values GroupedMatMul(NodeContext& n) {
  const Term x = n.Input(0).WithRank(2);
  const Term weights = n.Flag("transB") ? n.Input(1).Transpose({0, 2, 1}) : n.Input(1).WithRank(3);
  const Term choices = n.Input(2).WithRank(2).As(DType::kInt64);
  const Term groups =
      choices
          .Require((choices >= 0) & (choices < weights.Size(0)), "a group index is out of range",
                   RequireAttrs::Failure::kOutOfRange)
          .Flat();
  const Term bias = n.OptionalInput(3);
  const Term zeros = x.Number(0).Expand({groups.Size(0), weights.Size(2)});
  const Values rows = Repeat(weights.Size(0), {zeros}, [&](Term group, const Values& state) {
    const Term places = groups.Equals(group).Invoke(ops::kNonZero).Squeeze(0);
    const Term product = x.Gather(0, places / choices.Size(1)).MatMul(weights.Gather(0, group));
    return Values{n.With(state[0]).Invoke(
        ops::kScatterNd, {places.Unsqueeze(1), bias ? product + bias.Gather(0, group) : product})};
  });
  return {n.With(rows[0]).Reshape({choices.Sizes(), weights.Size(2)})};
}

constexpr OperatorEntry kOperators[] = {
    {"Det", Det},
    {"Einsum", EinsumOperator, Halves::kWidened, "An ellipsis for an input of unknown rank"},
    {"Gemm", Gemm},
    {"GroupedMatMul", GroupedMatMul},
    {"MatMul", MatMul},
};

}  // namespace

OperatorEntries LinearOperators() { return kOperators; }

}  // namespace onnx
}  // namespace vmexe
