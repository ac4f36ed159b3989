// Elementwise operators.

#include <limits>
#include <numbers>

#include "compiler/frontends/activations.h"
#include "compiler/frontends/tf_family/lowerings.h"

namespace vmexe {
namespace tf_family {
namespace {

template <Fn kFn>
Values Direct(const Operation& n) {
  return {Apply(n.builder(), kFn, n.Inputs())};
}

Values Greater(const Operation& n) { return {n.Input(0) > n.Input(1)}; }
Values GreaterEqual(const Operation& n) { return {n.Input(0) >= n.Input(1)}; }
Values NotEqual(const Operation& n) { return {~n.Input(0).Equals(n.Input(1))}; }
Values IsFinite(const Operation& n) {
  return {Abs(n.Input(0)) < std::numeric_limits<double>::infinity()};
}
Values IsInf(const Operation& n) {
  return {Abs(n.Input(0)).Equals(std::numeric_limits<double>::infinity())};
}
Values Erfc(const Operation& n) { return {1 - n.Input(0).Apply(Fn::kErf)}; }
Values Rsqrt(const Operation& n) { return {1 / Sqrt(n.Input(0))}; }
Values Square(const Operation& n) { return {n.Input(0) * n.Input(0)}; }
Values FloorDiv(const Operation& n) { return {FloorDivide(n.Input(0), n.Input(1))}; }
Values DivNoNan(const Operation& n) {
  return {n.Input(1).Equals(0).Where(0, n.Input(0) / n.Input(1))};
}
Values Relu6(const Operation& n) { return {Clip(n.Input(0), 0, 6)}; }
Values LeakyRelu(const Operation& n) {
  return {n.Input(0).Apply(Fn::kLeakyRelu, {n.Real("alpha", 0.2)})};
}
Values EluOperator(const Operation& n) { return {Elu(n.Input(0), 1)}; }
Values Selu(const Operation& n) { return {Elu(n.Input(0), 1.67326324f) * 1.05070099}; }
Values SoftsignOperator(const Operation& n) { return {Softsign(n.Input(0))}; }
Values CastOperator(const Operation& n) { return {n.Input(0).As(n.Type("DstT"))}; }

Values Round(const Operation& n) {
  return {IsFloat(n.Input(0).dtype()) ? n.Input(0).Apply(Fn::kRound) : n.Input(0)};
}

Values SquaredDifference(const Operation& n) {
  const Term difference = n.Input(0) - n.Input(1);
  return {difference * difference};
}

Values Atan2(const Operation& n) {
  const Term y = n.Input(0);
  const Term x = n.Input(1);
  const auto is_negative = [](Term number) { return (number < 0) | (1 / number < 0); };  // -0 is.
  const Term angle = y.Equals(0).Where(y, (y / x).Apply(Fn::kAtan));
  return {is_negative(x).Where(
      angle + is_negative(y).Where(y.Number(-std::numbers::pi), std::numbers::pi), angle)};
}

Values AddN(const Operation& n) {
  Term sum = n.Input(0);
  for (int i = 1; i < n.num_inputs(); ++i) sum = sum + n.Input(i);
  return {sum};
}

// A condition of rank 1 chooses whole rows.
Values Select(const Operation& n) {
  const Term condition = n.Input(0);
  const Term missing = n.Input(1).Sizes().Sizes() - condition.Sizes().Sizes();
  if (SingleInteger(missing) == 0) return {condition.Where(n.Input(1), n.Input(2))};
  const Term ones = n.List({1}).Expand({missing});

  return {condition.Reshape({condition.Sizes(), ones}).Where(n.Input(1), n.Input(2))};
}

constexpr Lowering kLowerings[] = {
    {"Abs", Direct<Fn::kAbs>},
    {"Acos", Direct<Fn::kAcos>},
    {"Acosh", Direct<Fn::kAcosh>},
    {"Add", Direct<Fn::kAdd>},
    {"AddN", AddN},
    {"AddV2", Direct<Fn::kAdd>},
    {"Asin", Direct<Fn::kAsin>},
    {"Asinh", Direct<Fn::kAsinh>},
    {"Atan2", Atan2},
    {"Atan", Direct<Fn::kAtan>},
    {"Atanh", Direct<Fn::kAtanh>},
    {"BitwiseAnd", Direct<Fn::kBitAnd>},
    {"BitwiseOr", Direct<Fn::kBitOr>},
    {"BitwiseXor", Direct<Fn::kBitXor>},
    {"Cast", CastOperator},
    {"Ceil", Direct<Fn::kCeil>},
    {"ClipByValue", Direct<Fn::kClip>},
    {"Cos", Direct<Fn::kCos>},
    {"Cosh", Direct<Fn::kCosh>},
    {"Div", Direct<Fn::kDivide>},
    {"DivNoNan", DivNoNan},
    {"Elu", EluOperator},
    {"Equal", Direct<Fn::kEqual>},
    {"Erf", Direct<Fn::kErf>},
    {"Erfc", Erfc},
    {"Exp", Direct<Fn::kExp>},
    {"Expm1", Direct<Fn::kExpm1>},
    {"Floor", Direct<Fn::kFloor>},
    {"FloorDiv", FloorDiv},
    {"FloorMod", Direct<Fn::kModulo>},
    {"Greater", Greater},
    {"GreaterEqual", GreaterEqual},
    {"Inv", Direct<Fn::kReciprocal>},
    {"IsFinite", IsFinite},
    {"IsInf", IsInf},
    {"IsNan", Direct<Fn::kIsNan>},
    {"LeakyRelu", LeakyRelu},
    {"LeftShift", Direct<Fn::kShiftLeft>},
    {"Less", Direct<Fn::kLess>},
    {"LessEqual", Direct<Fn::kLessEqual>},
    {"Log1p", Direct<Fn::kLog1p>},
    {"Log", Direct<Fn::kLog>},
    {"LogicalAnd", Direct<Fn::kAnd>},
    {"LogicalNot", Direct<Fn::kNot>},
    {"LogicalOr", Direct<Fn::kOr>},
    {"Maximum", Direct<Fn::kMax>},
    {"Minimum", Direct<Fn::kMin>},
    {"Mod", Direct<Fn::kRemainder>},
    {"Mul", Direct<Fn::kMultiply>},
    {"Neg", Direct<Fn::kNegate>},
    {"NotEqual", NotEqual},
    {"Pow", Direct<Fn::kPower>},
    {"RealDiv", Direct<Fn::kDivide>},
    {"Reciprocal", Direct<Fn::kReciprocal>},
    {"Relu6", Relu6},
    {"Relu", Direct<Fn::kRelu>},
    {"RightShift", Direct<Fn::kShiftRight>},
    {"Rint", Direct<Fn::kRound>},
    {"Round", Round},
    {"Rsqrt", Rsqrt},
    {"Select", Select},
    {"SelectV2", Direct<Fn::kWhere>},
    {"Selu", Selu},
    {"Sigmoid", Direct<Fn::kSigmoid>},
    {"Sign", Direct<Fn::kSign>},
    {"Sin", Direct<Fn::kSin>},
    {"Sinh", Direct<Fn::kSinh>},
    {"Softplus", Direct<Fn::kSoftplus>},
    {"Softsign", SoftsignOperator},
    {"Sqrt", Direct<Fn::kSqrt>},
    {"Square", Square},
    {"SquaredDifference", SquaredDifference},
    {"Sub", Direct<Fn::kSubtract>},
    {"Tan", Direct<Fn::kTan>},
    {"Tanh", Direct<Fn::kTanh>},
};

}  // namespace

Lowerings ElementwiseLowerings() { return kLowerings; }

}  // namespace tf_family
}  // namespace vmexe
