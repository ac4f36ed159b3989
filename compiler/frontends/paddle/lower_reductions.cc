// Reductions, sorting and matrix products.

#include <cmath>

#include "compiler/frontends/paddle/operator_table.h"

namespace vmexe {
namespace paddle {
namespace {

template <Reduction kKind>
Values Reduce(const NodeContext& n) {
  Term x = n.Input(0);
  const bool counts =
      kKind == Reduction::kSum &&
      (x.dtype() == DType::kBool || (x.dtype() == DType::kInt32 && n.node().type == "sum"));
  x = x.As(n.Type("dtype", counts ? DType::kInt64 : x.dtype()));
  const Term axes = n.Flag("reduce_all") || x->type.HasRank(0) ? n.List({})
                    : n.OptionalInput(1)                       ? n.Sizes(1)
                                                               : n.List(n.Integers("axis"));
  return {ReduceAlong(n.builder(), x, axes, {kKind, n.Flag("keepdim"), /*empty_means_all=*/true})};
}

template <bool kLargest>
Values Arg(const NodeContext& n) {
  const bool flattens = n.Flag("flatten");
  const int64_t axis = flattens ? 0 : n.Axis(1);
  const Term places = ArgExtreme(flattens ? n.Input(0).Flat() : n.Input(0), axis, kLargest)
                          .As(n.Type("dtype", DType::kInt64));
  if (!n.Flag("keepdims")) return {places.Squeeze(axis)};
  return {flattens ? places.Expand({n.List({1}).Expand({n.Input(0).Sizes().Size(0)})}) : places};
}

Values TopK(const NodeContext& n) {
  return n.builder().InvokeAll(ops::kTopK, {n.Input(0), n.Sizes(1)},
                               {n.Integer("axis", -1), n.Flag("largest", true)}, 2);
}

Values Sort(const NodeContext& n) {
  const int64_t axis = n.Integer("axis", -1);
  return n.builder().InvokeAll(ops::kTopK, {n.Input(0), n.Input(0).Size(axis)},
                               {axis, n.Flag("descending")}, 2);
}

Values CumulativeSum(const NodeContext& n) {
  const Term x = n.Flag("flatten") ? n.Input(0).Flat() : n.Input(0);
  return {x.Invoke(ops::kCumulate, {n.Sizes(1)},
                   {Cumulation::kSum, n.Flag("exclusive"), n.Flag("reverse")})};
}

Values Norm(const NodeContext& n) {
  const double order = n.Real("porder", 2);
  const Term x = Abs(n.Input(0));
  const Term axes = n.Flag("asvector") ? x.Axes() : n.List({n.Integer("axis", -1)});
  const auto reduce = [&](Term terms, Reduction kind) {
    return terms.Invoke(ops::kReduce, {axes}, {kind, n.Flag("keepdim")});
  };
  if (std::isinf(order)) return {reduce(x, order > 0 ? Reduction::kMax : Reduction::kMin)};
  if (order == 0) return {reduce((x > 0).As(x.dtype()), Reduction::kSum)};
  return {Pow(reduce(Pow(x, order), Reduction::kSum), 1 / order)};
}

template <bool kLog>
Values Softmax(const NodeContext& n) {
  return {n.Input(0).Invoke(ops::kSoftmax, {}, {n.Integer("axis", -1), kLog})};
}

Values MatMul(const NodeContext& n) {
  const auto matrix = [&](int index, const char* flag) {
    const Term x = n.Input(index);
    return n.Flag(flag) && !x->type.HasRank(1) ? SwapLastAxes(x, n.RankOf(x)) : x;
  };
  const Term product = matrix(0, "transpose_x").MatMul(matrix(1, "transpose_y"));
  return {n.Real("alpha", 1) == 1 ? product : product * n.Real("alpha")};
}

// Each operand is flattened into a matrix.
Values FlatMatMul(const NodeContext& n) {
  const int64_t rows = n.Integer("x_num_col_dims", 1);
  const int64_t inner = n.Integer("y_num_col_dims", 1);
  return {n.With(FlattenAt(n.builder(), n.Input(0), rows))
              .MatMul(FlattenAt(n.builder(), n.Input(1), inner))
              .Reshape({n.Input(0).Sizes(0, rows), n.Input(1).Sizes(inner)})};
}

Values Linear(const NodeContext& n) {
  const Term weights = n.Flag("transpose_weight") ? n.Input(1).Transpose({1, 0}) : n.Input(1);
  return {n.Input(0).MatMul(weights) + n.Input(2)};
}

constexpr const char* kAxes = "X AxisTensor|AxisTensorList|@dim";
constexpr const char* kReduceNames = "keepdim=keep_dim dtype=out_dtype";

constexpr OperatorEntry kOperators[] = {
    {"all", "reduce_all", Reduce<Reduction::kMin>, kAxes, kReduceNames},
    {"any", "reduce_any", Reduce<Reduction::kMax>, kAxes, kReduceNames},
    {"argmax", "arg_max", Arg<true>, "X @axis"},
    {"argmin", "arg_min", Arg<false>, "X @axis"},
    {"argsort", "argsort", Sort, "X > Out Indices"},
    {"bmm", "bmm", MatMul, "X Y"},
    {"cumsum", "cumsum", CumulativeSum, "X @axis"},
    {"linear_v2", "", Linear},
    {"log_softmax", "log_softmax", Softmax<true>},
    {"matmul", "matmul matmul_v2", MatMul, "X Y",
     "transpose_x=trans_x transpose_y=trans_y transpose_x=transpose_X transpose_y=transpose_Y"},
    {"matmul_with_flatten", "mul", FlatMatMul, "X Y"},
    {"max", "reduce_max", Reduce<Reduction::kMax>, kAxes, kReduceNames},
    {"mean", "reduce_mean", Reduce<Reduction::kMean>, kAxes, kReduceNames},
    {"min", "reduce_min", Reduce<Reduction::kMin>, kAxes, kReduceNames},
    {"p_norm", "p_norm", Norm},
    {"prod", "reduce_prod", Reduce<Reduction::kProduct>, kAxes, kReduceNames},
    {"softmax", "softmax", Softmax<false>},
    {"sum", "reduce_sum", Reduce<Reduction::kSum>, kAxes, kReduceNames},
    {"topk", "top_k top_k_v2", TopK, "X K|@k > Out Indices"},
};

}  // namespace

OperatorEntries ReductionOperators() { return kOperators; }

}  // namespace paddle
}  // namespace vmexe
