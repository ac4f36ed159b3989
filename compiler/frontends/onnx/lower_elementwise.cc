// Arithmetic, logic and activations.

#include <cmath>
#include <limits>

#include "compiler/frontends/activations.h"
#include "compiler/frontends/onnx/operator_table.h"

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

Values Mod(NodeContext& n) {
  return n.Flag("fmod") ? Direct<Fn::kRemainder>(n) : Direct<Fn::kModulo>(n);
}

Values Mean(NodeContext& n) { return {n.With(Variadic<Fn::kAdd>(n)[0]) / n.AllInputs().size()}; }

// The exponent may have another type than the base.
Values Power(NodeContext& n) {
  const DType base = n.Input(0).dtype();
  const DType common = !IsFloat(base) && IsFloat(n.Input(1).dtype()) ? DType::kFloat64 : base;
  return {Pow(n.Input(0).As(common), n.Input(1).As(common)).As(base)};
}

Values ClipOperator(NodeContext& n) {
  const auto bound = [&](const char* name, int index, float unbounded) -> ir::Argument {
    if (n.opset() < 11)
      return n.Real(name, std::copysign(std::numeric_limits<float>::max(), unbounded));
    return n.OptionalInput(index) ? n.Input(index) : n.Input(0).Number(unbounded);
  };
  return {Clip(n.Input(0), bound("min", 1, -kInfinity), bound("max", 2, kInfinity))};
}

Values IsInf(NodeContext& n) {
  const Term x =
      n.Input(0).As(n.Input(0).dtype() == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32);
  // Nothing equals NaN.
  const auto finds = [&](const char* flag, double infinity) {
    return x.Equals(n.Flag(flag, true) ? infinity : std::nan(""));
  };
  return {finds("detect_positive", kInfinity) | finds("detect_negative", -kInfinity)};
}

Values IsNan(NodeContext& n) {
  const Term x = n.Input(0);
  return {(IsNarrow(x.dtype()) ? x.As(DType::kFloat32) : x).Apply(Fn::kIsNan)};
}

Values BitwiseNot(NodeContext& n) { return {n.Input(0).Apply(Fn::kBitXor, {-1})}; }

Values BitShift(NodeContext& n) {
  return n.Choice("direction", {"LEFT", "RIGHT"}) == 0 ? Direct<Fn::kShiftLeft>(n)
                                                       : Direct<Fn::kShiftRight>(n);
}

Values LeakyRelu(NodeContext& n) {
  return {n.Input(0).Apply(Fn::kLeakyRelu, {n.Real("alpha", 0.01f)})};
}

Values HardSigmoidOperator(NodeContext& n) {
  return {HardSigmoid(n.Input(0), n.Real("alpha", 0.2f), n.Real("beta", 0.5f))};
}

Values EluOperator(NodeContext& n) { return {Elu(n.Input(0), n.Real("alpha", 1))}; }

Values Selu(NodeContext& n) {
  return {Elu(n.Input(0), n.Real("alpha", 1.67326319f)) * n.Real("gamma", 1.05070102f)};
}

Values Celu(NodeContext& n) {
  const Term x = n.Input(0);
  const float alpha = n.Real("alpha", 1);
  return {Max(x, 0) + Min((x / alpha).Apply(Fn::kExpm1) * alpha, 0)};
}

Values SoftsignOperator(NodeContext& n) { return {Softsign(n.Input(0))}; }

Values ThresholdedReluOperator(NodeContext& n) {
  return {ThresholdedRelu(n.Input(0), n.Real("alpha", 1))};
}

// With e for exp(x), tanh(softplus(x)) is e (e + 2) / (e (e + 2) + 2), which is 1 from x = 20 on.
Values Mish(NodeContext& n) {
  const Term e = Exp(Min(n.Input(0), 20));
  const Term product = e * (e + 2);
  return {n.Input(0) * (product / (product + 2))};
}

Values Shrink(NodeContext& n) {
  const Term x = IsFloat(n.Input(0).dtype()) ? n.Input(0) : n.Input(0).As(DType::kFloat64);
  const float bias = n.Real("bias", 0);
  const float lambda = n.Real("lambd", 0.5f);
  return {(x < -lambda).Where(x + bias, (x > lambda).Where(x - bias, 0)).As(n.Input(0).dtype())};
}

Values Gelu(NodeContext& n) {
  return n.Choice("approximate", {"none", "tanh"}) == 0 ? Direct<Fn::kGelu>(n)
                                                        : Direct<Fn::kGeluTanh>(n);
}

Values Swish(NodeContext& n) {
  const Term x = n.Input(0);
  const float alpha = n.Real("alpha", 1);
  return {x * Sigmoid(alpha == 1 ? x : x * alpha)};
}

template <auto kActivation>
Values GatedUnit(NodeContext& n) {
  return {n.With(kActivation(n)[0]) * n.Input(1)};
}

constexpr OperatorEntry kOperators[] = {
    {"Abs", Direct<Fn::kAbs>},
    {"Acos", Direct<Fn::kAcos>},
    {"Acosh", Direct<Fn::kAcosh>},
    {"Add", Direct<Fn::kAdd>},
    {"And", Direct<Fn::kAnd>},
    {"Asin", Direct<Fn::kAsin>},
    {"Asinh", Direct<Fn::kAsinh>},
    {"Atan", Direct<Fn::kAtan>},
    {"Atanh", Direct<Fn::kAtanh>},
    {"BitShift", BitShift},
    {"BitwiseAnd", Direct<Fn::kBitAnd>},
    {"BitwiseNot", BitwiseNot},
    {"BitwiseOr", Direct<Fn::kBitOr>},
    {"BitwiseXor", Direct<Fn::kBitXor>},
    {"Ceil", Direct<Fn::kCeil>},
    {"Celu", Celu},
    {"Clip", ClipOperator},
    {"Cos", Direct<Fn::kCos>},
    {"Cosh", Direct<Fn::kCosh>},
    {"Div", Direct<Fn::kDivide>},
    {"Elu", EluOperator},
    {"Equal", Direct<Fn::kEqual>},
    {"Erf", Direct<Fn::kErf>},
    {"Exp", Direct<Fn::kExp>},
    {"Expm1", Direct<Fn::kExpm1>},
    {"Floor", Direct<Fn::kFloor>},
    {"GeGLU", GatedUnit<Gelu>},
    {"Gelu", Gelu},
    {"Greater", Swapped<Fn::kLess>},
    {"GreaterOrEqual", Swapped<Fn::kLessEqual>},
    {"HardSigmoid", HardSigmoidOperator},
    {"HardSwish", Direct<Fn::kHardSwish>},
    {"IsInf", IsInf},
    {"IsNaN", IsNan},
    {"LeakyRelu", LeakyRelu},
    {"Less", Direct<Fn::kLess>},
    {"LessOrEqual", Direct<Fn::kLessEqual>},
    {"Log", Direct<Fn::kLog>},
    {"Log1p", Direct<Fn::kLog1p>},
    {"Max", Variadic<Fn::kMax>},
    {"Mean", Mean},
    {"Min", Variadic<Fn::kMin>},
    {"Mish", Mish},
    {"Mod", Mod},
    {"Mul", Direct<Fn::kMultiply>},
    {"Neg", Direct<Fn::kNegate>},
    {"Not", Direct<Fn::kNot>},
    {"Or", Direct<Fn::kOr>},
    {"Pow", Power},
    {"PRelu", Direct<Fn::kLeakyRelu>},
    {"Reciprocal", Direct<Fn::kReciprocal>},
    {"Relu", Direct<Fn::kRelu>},
    {"Round", Direct<Fn::kRound>},
    {"Selu", Selu},
    {"Shrink", Shrink},
    {"Sigmoid", Direct<Fn::kSigmoid>},
    {"Sign", Direct<Fn::kSign>},
    {"Sin", Direct<Fn::kSin>},
    {"Sinh", Direct<Fn::kSinh>},
    {"Softplus", Direct<Fn::kSoftplus>},
    {"Softsign", SoftsignOperator},
    {"Sqrt", Direct<Fn::kSqrt>},
    {"Sub", Direct<Fn::kSubtract>},
    {"Sum", Variadic<Fn::kAdd>},
    {"SwiGLU", GatedUnit<Swish>},
    {"Swish", Swish},
    {"Tan", Direct<Fn::kTan>},
    {"Tanh", Direct<Fn::kTanh>},
    {"ThresholdedRelu", ThresholdedReluOperator},
    {"Where", Direct<Fn::kWhere>, Halves::kKept},
    {"Xor", Direct<Fn::kXor>},
};

}  // namespace

OperatorEntries ElementwiseOperators() { return kOperators; }

}  // namespace onnx
}  // namespace vmexe
