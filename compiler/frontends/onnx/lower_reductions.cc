// Reductions, running totals, and selections by value.

#include <limits>

#include "compiler/frontends/layers.h"
#include "compiler/frontends/onnx/operator_table.h"

namespace vmexe {
namespace onnx {
namespace {

class Reducer {
 public:
  explicit Reducer(NodeContext& n, int64_t axes_are_input_since = 18)
      : keeps_dims_(n.Flag("keepdims", true)),
        empty_means_all_(!n.Flag("noop_with_empty_axes")),
        axes_(n.ListArgument("axes", 1, axes_are_input_since)) {
    if (axes_ == nullptr) axes_ = List(n.builder(), {});
  }

  Term operator()(Reduction kind, Term x) const { return Reduce(kind, x, keeps_dims_); }
  Term KeepingDims(Reduction kind, Term x) const { return Reduce(kind, x, true); }

 private:
  Term Reduce(Reduction kind, Term x, bool keeps_dims) const {
    return x.With(ReduceAlong(x.builder(), x, axes_, {kind, keeps_dims, empty_means_all_}));
  }

  bool keeps_dims_;
  bool empty_means_all_;
  Value* axes_;
};

template <Reduction kKind>
Values Reduce(NodeContext& n) {
  return {Reducer(n, kKind == Reduction::kSum ? 13 : 18)(kKind, n.Input(0))};
}

Values ReduceL1(NodeContext& n) { return {Reducer(n)(Reduction::kSum, Abs(n.Input(0)))}; }

Values ReduceSumSquare(NodeContext& n) {
  return {Reducer(n)(Reduction::kSum, n.Input(0) * n.Input(0))};
}

// Integers pass through float64.
Term AsReal(Term x) { return IsFloat(x.dtype()) ? x : x.As(DType::kFloat64); }

Values ReduceL2(NodeContext& n) {
  const Term x = AsReal(n.Input(0));
  return {Sqrt(Reducer(n)(Reduction::kSum, x * x)).As(n.Input(0).dtype())};
}

Values ReduceLogSum(NodeContext& n) {
  return {Log(Reducer(n)(Reduction::kSum, AsReal(n.Input(0)))).As(n.Input(0).dtype())};
}

Values ReduceLogSumExp(NodeContext& n) {
  const Reducer reduce(n);
  const Term x = AsReal(n.Input(0));
  const Term largest = reduce.KeepingDims(Reduction::kMax, x);
  const Term shift = (Abs(largest) < std::numeric_limits<double>::infinity()).Where(largest, 0);
  return {(Log(reduce(Reduction::kSum, Exp(x - shift))) + reduce(Reduction::kMax, shift))
              .As(n.Input(0).dtype())};
}

template <Cumulation kKind>
Values Cumulate(NodeContext& n) {
  return {n.Input(0).Invoke(ops::kCumulate, {n.Input(1)},
                            {kKind, n.Flag("exclusive"), n.Flag("reverse")})};
}

Values LogCumSumExp(NodeContext& n) {
  return {n.Input(0).Invoke(ops::kCumulate, {List(n.builder(), {n.Integer("axis", 0)})},
                            {Cumulation::kLogSumExp})};
}

template <bool kLargest>
Values ArgExtreme(NodeContext& n) {
  ir::Builder& b = n.builder();
  const TopKAttrs attrs = {n.Integer("axis", 0), kLargest, n.Flag("select_last_index")};
  Value* indices = b.InvokeAll(ops::kTopK, {n.Input(0), List(b, {1})}, attrs, 2)[1];
  return {n.Flag("keepdims", true) ? indices
                                   : b.Invoke(ops::kSqueeze, {indices, List(b, {attrs.axis})})};
}

Values TopK(NodeContext& n) {
  n.Ignore("sorted");  // Sorted is a valid order either way.
  Value* k = n.opset() < 10 ? List(n.builder(), {n.Integer("k")}) : n.Input(1);
  return n.builder().InvokeAll(ops::kTopK, {n.Input(0), k},
                               {n.Integer("axis", -1), n.Flag("largest", true)}, 2);
}

Values NonZero(NodeContext& n) {
  return {n.builder().Invoke(ops::kNonZero, {Cast(n.builder(), n.Input(0), DType::kBool)})};
}

Values NonMaxSuppression(NodeContext& n) {
  return {n.builder().Invoke(
      ops::kNms,
      {n.Input(0), n.Input(1), n.OptionalInput(2), n.OptionalInput(3), n.OptionalInput(4)},
      {n.Flag("center_point_box") ? NmsAttrs::Form::kCentered : NmsAttrs::Form::kCorners})};
}

Values Unique(NodeContext& n) {
  const Attribute* given = n.Take("axis", Attribute::INTEGER);
  const int64_t axis = given != nullptr ? given->integer() : 0;
  const Term x = given != nullptr ? n.Input(0) : n.Input(0).Flat();
  const Term lines = (x.dtype() == DType::kBool ? x.As(DType::kUint8) : x).Around(axis);
  const Term rows =
      lines.Transpose({1, 0, 2}).Reshape({lines.Size(1), lines.Size(0) * lines.Size(2)});
  Values results = n.builder().InvokeAll(ops::kUnique, {rows}, {n.Flag("sorted", true)}, 3);
  results.insert(results.begin(), x.Gather(axis, results[0]));
  return results;
}

constexpr OperatorEntry kOperators[] = {
    {"ArgMax", ArgExtreme<true>},
    {"ArgMin", ArgExtreme<false>},
    {"CumProd", Cumulate<Cumulation::kProduct>},
    {"CumSum", Cumulate<Cumulation::kSum>},
    {"LogCumSumExp", LogCumSumExp},
    {"NonMaxSuppression", NonMaxSuppression},
    {"NonZero", NonZero},
    {"ReduceL1", ReduceL1},
    {"ReduceL2", ReduceL2},
    {"ReduceLogSum", ReduceLogSum},
    {"ReduceLogSumExp", ReduceLogSumExp},
    {"ReduceMax", Reduce<Reduction::kMax>},
    {"ReduceMean", Reduce<Reduction::kMean>},
    {"ReduceMin", Reduce<Reduction::kMin>},
    {"ReduceProd", Reduce<Reduction::kProduct>},
    {"ReduceSum", Reduce<Reduction::kSum>},
    {"ReduceSumSquare", ReduceSumSquare},
    {"TopK", TopK},
    {"Unique", Unique},
};

}  // namespace

OperatorEntries ReductionOperators() { return kOperators; }

}  // namespace onnx
}  // namespace vmexe
