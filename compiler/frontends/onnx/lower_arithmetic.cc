// Elementwise operators, matrix products, reductions and selections.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "compiler/frontends/layers.h"
#include "compiler/frontends/onnx/node_context.h"
#include "compiler/frontends/onnx/tensors.h"

namespace vmexe {
namespace onnx {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <Fn kFn>
Values Direct(NodeContext& n) {
  Values operands;
  for (int i = 0; i < Arity(kFn); ++i) operands.push_back(n.Input(i));
  return {Apply(n.builder(), kFn, operands)};
}

template <Fn kFn>
Values Swapped(NodeContext& n) {
  return {Apply(n.builder(), kFn, {n.Input(1), n.Input(0)})};
}

template <Fn kFn>
Values Variadic(NodeContext& n) {
  Value* result = nullptr;
  for (Value* input : n.AllInputs()) {
    result = result == nullptr ? input : Apply(n.builder(), kFn, {result, input});
  }
  return {result};
}

Values Mean(NodeContext& n) {
  return {Apply(n.builder(), Fn::kDivide,
                {Variadic<Fn::kAdd>(n)[0], n.Number(static_cast<double>(n.AllInputs().size()))})};
}

Values Mod(NodeContext& n) {
  return n.Flag("fmod") ? Direct<Fn::kRemainder>(n) : Direct<Fn::kModulo>(n);
}

// The exponent may have another type than the base.
Values Pow(NodeContext& n) {
  ir::Builder& b = n.builder();
  const DType base = n.Input(0)->type.dtype;
  const DType common = !IsFloat(base) && IsFloat(n.Input(1)->type.dtype) ? DType::kFloat64 : base;
  return {Cast(b, Apply(b, Fn::kPower, {Cast(b, n.Input(0), common), Cast(b, n.Input(1), common)}),
               base)};
}

Values CastTo(NodeContext& n, DType dtype) {
  n.Ignore("saturate");  // Both concern 8-bit floats only.
  n.Ignore("round_mode");
  return {Cast(n.builder(), n.Input(0), dtype)};
}

Values CastOperator(NodeContext& n) {
  const absl::StatusOr<DType> dtype = DTypeOf(n.Integer("to"));
  if (!dtype.ok()) n.builder().Fail(dtype.status());
  return CastTo(n, dtype.value_or(DType::kFloat32));
}

Values CastLike(NodeContext& n) { return CastTo(n, n.Input(1)->type.dtype); }

Values Clip(NodeContext& n) {
  const auto bound = [&](const char* name, int index, float unbounded) {
    if (n.opset() < 11) {
      return n.Number(n.Real(name, std::copysign(std::numeric_limits<float>::max(), unbounded)));
    }
    return n.OptionalInput(index) != nullptr ? n.Input(index) : n.Number(unbounded);
  };
  return {Apply(n.builder(), Fn::kClip,
                {n.Input(0), bound("min", 1, -kInfinity), bound("max", 2, kInfinity)})};
}

Values LeakyRelu(NodeContext& n) {
  return {Apply(n.builder(), Fn::kLeakyRelu, {n.Input(0), n.Number(n.Real("alpha", 0.01f))})};
}

Values HardSigmoid(NodeContext& n) {
  Value* line =
      Apply(n.builder(), Fn::kMultiplyAdd,
            {n.Input(0), n.Number(n.Real("alpha", 0.2f)), n.Number(n.Real("beta", 0.5f))});
  return {Apply(n.builder(), Fn::kClip, {line, n.Number(0), n.Number(1)})};
}

Values Gelu(NodeContext& n) {
  return n.Choice("approximate", {"none", "tanh"}) == 0 ? Direct<Fn::kGelu>(n)
                                                        : Direct<Fn::kGeluTanh>(n);
}

Values MatMul(NodeContext& n) {
  return {n.builder().Invoke(ops::kMatMul, {n.Input(0), n.Input(1)})};
}

Values Gemm(NodeContext& n) {
  ir::Builder& b = n.builder();
  const auto matrix = [&](int index, const char* flag) {
    Value* x = n.Input(index);
    // From opset 29 on, A may have any rank but 0.
    const bool any_rank = index == 0 && n.opset() >= 29;
    const bool transposed = n.Flag(flag);
    if (any_rank && (!transposed || x->type.HasRank(1))) return x;
    if (any_rank && !x->type.shape) n.Refuse("transA on an input of unknown rank");
    // Even the identity checks the rank.
    std::vector<int64_t> permutation(any_rank && x->type.shape ? std::max(x->type.rank(), 2) : 2);
    std::iota(permutation.begin(), permutation.end(), 0);
    if (transposed) std::reverse(permutation.end() - 2, permutation.end());
    return Transpose(b, x, permutation);
  };
  const auto scaled = [&](Value* x, float factor) {
    return factor == 1 ? x : Apply(b, Fn::kMultiply, {x, n.Number(factor)});
  };
  Value* product = scaled(b.Invoke(ops::kMatMul, {matrix(0, "transA"), matrix(1, "transB")}),
                          n.Real("alpha", 1));
  const float beta = n.Real("beta", 1);
  Value* addend = n.OptionalInput(2);
  return {addend == nullptr || beta == 0 ? product
                                         : Apply(b, Fn::kAdd, {product, scaled(addend, beta)})};
}

Value* ReduceOver(NodeContext& n, Reduction kind, Value* x, int64_t axes_are_input_since = 18) {
  const ReduceAttrs attrs = {kind, n.Flag("keepdims", true), !n.Flag("noop_with_empty_axes")};
  Value* axes = n.ListArgument("axes", 1, axes_are_input_since);
  return ReduceAlong(n.builder(), x, axes != nullptr ? axes : List(n.builder(), {}), attrs);
}

template <Reduction kKind>
Values Reduce(NodeContext& n) {
  return {ReduceOver(n, kKind, n.Input(0), kKind == Reduction::kSum ? 13 : 18)};
}

Values ReduceL1(NodeContext& n) {
  return {ReduceOver(n, Reduction::kSum, Apply(n.builder(), Fn::kAbs, {n.Input(0)}))};
}

Values ReduceSumSquare(NodeContext& n) {
  return {
      ReduceOver(n, Reduction::kSum, Apply(n.builder(), Fn::kMultiply, {n.Input(0), n.Input(0)}))};
}

Values ReduceL2(NodeContext& n) { return {Apply(n.builder(), Fn::kSqrt, ReduceSumSquare(n))}; }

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
      {n.Flag("center_point_box")})};
}

Values Range(NodeContext& n) {
  return {n.builder().Invoke(ops::kRange, {n.Input(0), n.Input(1), n.Input(2)})};
}

constexpr OperatorEntry kOperators[] = {
    {"Abs", Direct<Fn::kAbs>},
    {"Add", Direct<Fn::kAdd>},
    {"And", Direct<Fn::kAnd>},
    {"ArgMax", ArgExtreme<true>},
    {"ArgMin", ArgExtreme<false>},
    {"Cast", CastOperator},
    {"CastLike", CastLike},
    {"Ceil", Direct<Fn::kCeil>},
    {"Clip", Clip},
    {"Cos", Direct<Fn::kCos>},
    {"Div", Direct<Fn::kDivide>},
    {"Equal", Direct<Fn::kEqual>},
    {"Erf", Direct<Fn::kErf>},
    {"Exp", Direct<Fn::kExp>},
    {"Floor", Direct<Fn::kFloor>},
    {"Gelu", Gelu},
    {"Gemm", Gemm},
    {"Greater", Swapped<Fn::kLess>},
    {"GreaterOrEqual", Swapped<Fn::kLessEqual>},
    {"HardSigmoid", HardSigmoid},
    {"HardSwish", Direct<Fn::kHardSwish>},
    {"IsNaN", Direct<Fn::kIsNan>},
    {"LeakyRelu", LeakyRelu},
    {"Less", Direct<Fn::kLess>},
    {"LessOrEqual", Direct<Fn::kLessEqual>},
    {"Log", Direct<Fn::kLog>},
    {"MatMul", MatMul},
    {"Max", Variadic<Fn::kMax>},
    {"Mean", Mean},
    {"Min", Variadic<Fn::kMin>},
    {"Mod", Mod},
    {"Mul", Direct<Fn::kMultiply>},
    {"Neg", Direct<Fn::kNegate>},
    {"NonMaxSuppression", NonMaxSuppression},
    {"NonZero", NonZero},
    {"Not", Direct<Fn::kNot>},
    {"Or", Direct<Fn::kOr>},
    {"PRelu", Direct<Fn::kLeakyRelu>},
    {"Pow", Pow},
    {"Range", Range},
    {"Reciprocal", Direct<Fn::kReciprocal>},
    {"ReduceL1", ReduceL1},
    {"ReduceL2", ReduceL2},
    {"ReduceMax", Reduce<Reduction::kMax>},
    {"ReduceMean", Reduce<Reduction::kMean>},
    {"ReduceMin", Reduce<Reduction::kMin>},
    {"ReduceProd", Reduce<Reduction::kProduct>},
    {"ReduceSum", Reduce<Reduction::kSum>},
    {"ReduceSumSquare", ReduceSumSquare},
    {"Relu", Direct<Fn::kRelu>},
    {"Round", Direct<Fn::kRound>},
    {"Sigmoid", Direct<Fn::kSigmoid>},
    {"Sign", Direct<Fn::kSign>},
    {"Sin", Direct<Fn::kSin>},
    {"Softplus", Direct<Fn::kSoftplus>},
    {"Sqrt", Direct<Fn::kSqrt>},
    {"Sub", Direct<Fn::kSubtract>},
    {"Sum", Variadic<Fn::kAdd>},
    {"Tanh", Direct<Fn::kTanh>},
    {"TopK", TopK},
    {"Where", Direct<Fn::kWhere>},
    {"Xor", Direct<Fn::kXor>},
};

}  // namespace

absl::Span<const OperatorEntry> ArithmeticOperators() { return kOperators; }

}  // namespace onnx
}  // namespace vmexe
