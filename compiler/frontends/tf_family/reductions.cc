// Reductions, selections by value, and matrix products.

#include <algorithm>

#include "compiler/frontends/tf_family/lowerings.h"

namespace vmexe {
namespace tf_family {
namespace {

// An axis may be listed twice.
Term DistinctAxes(const Operation& n, Term x, Term axes) {
  if (!axes->constant || !IsInteger(axes.dtype())) return axes.Flat();
  std::vector<int64_t> distinct;
  for (int64_t i = 0; i < axes->constant->count(); ++i) {
    int64_t axis = axes->constant->IntegerAt(i);
    if (x->type.shape && axis < 0 && axis >= -x->type.rank()) axis += x->type.rank();
    if (!std::ranges::contains(distinct, axis)) distinct.push_back(axis);
  }
  return n.List(distinct);
}

template <Reduction kKind>
Values Reduce(const Operation& n) {
  return {ReduceAlong(n.builder(), n.Input(0), DistinctAxes(n, n.Input(0), n.Input(1)),
                      {kKind, n.Flag("keep_dims")})};
}

template <bool kLargest>
Values Arg(const Operation& n) {
  const int64_t axis = n.KnownInteger(n.Input(1));
  return {ArgExtreme(n.Input(0), axis, kLargest)
              .Squeeze(axis)
              .As(n.Type("output_type", DType::kInt64))};
}

template <Cumulation kKind>
Values Cumulate(const Operation& n) {
  return {n.Input(0).Invoke(ops::kCumulate, {n.Input(1)},
                            {kKind, n.Flag("exclusive"), n.Flag("reverse")})};
}

Values TopK(const Operation& n) {
  const Values best = n.builder().InvokeAll(ops::kTopK, {n.Input(0), n.Input(1)}, {}, 2);
  return {best[0], n.With(best[1]).As(n.Type("index_type", DType::kInt32))};
}

Values Unique(const Operation& n) {
  const Values places = n.builder().InvokeAll(ops::kUnique, {n.Input(0).WithRank(1).Unsqueeze(1)},
                                              {.sorted = false}, 3);
  return {n.Input(0).Gather(0, places[0]), n.With(places[1]).As(n.Type("out_idx", DType::kInt32))};
}

Values Softmax(const Operation& n) {
  const double beta = n.Real("beta", 1);
  return {(beta == 1 ? n.Input(0) : n.Input(0) * beta).Invoke(ops::kSoftmax)};
}

Values LogSoftmax(const Operation& n) {
  return {n.Input(0).Invoke(ops::kSoftmax, {}, {.log = true})};
}

Values BatchMatMul(const Operation& n) {
  return {Adjoint(n, 0, "adj_x").MatMul(Adjoint(n, 1, "adj_y"))};
}

constexpr Lowering kLowerings[] = {
    {"All", Reduce<Reduction::kMin>},
    {"Any", Reduce<Reduction::kMax>},
    {"ArgMax", Arg<true>},
    {"ArgMin", Arg<false>},
    {"BatchMatMul", BatchMatMul},
    {"BatchMatMulV2", BatchMatMul},
    {"BatchMatMulV3", BatchMatMul},
    {"Cumprod", Cumulate<Cumulation::kProduct>},
    {"Cumsum", Cumulate<Cumulation::kSum>},
    {"LogSoftmax", LogSoftmax},
    {"Max", Reduce<Reduction::kMax>},
    {"Mean", Reduce<Reduction::kMean>},
    {"Min", Reduce<Reduction::kMin>},
    {"Prod", Reduce<Reduction::kProduct>},
    {"Softmax", Softmax},
    {"Sum", Reduce<Reduction::kSum>},
    {"TopKV2", TopK},
    {"Unique", Unique},
};

}  // namespace

Term Adjoint(const Operation& n, int input, const char* flag) {
  const Term x = n.Input(input);
  return n.Flag(flag) ? SwapLastAxes(x, n.RankOf(x)) : x;
}

Lowerings ReductionLowerings() { return kLowerings; }

}  // namespace tf_family
}  // namespace vmexe
