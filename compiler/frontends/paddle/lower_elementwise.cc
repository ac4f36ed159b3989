// Elementwise operators.

#include <limits>
#include <numbers>

#include "compiler/frontends/activations.h"
#include "compiler/frontends/paddle/operator_table.h"

namespace vmexe {
namespace paddle {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <Fn kFn>
Values Unary(const NodeContext& n) {
  return {n.Input(0).Apply(kFn)};
}

// In older programs, the operand of lower rank may line up at an axis other than the last.
Term Aligned(const NodeContext& n, int index) {
  const Term x = n.Input(index);
  const Term other = n.Input(1 - index);
  const int64_t axis = n.Integer("axis", -1);
  const DType dtype = IsFloat(other.dtype()) && (!IsFloat(x.dtype()) || other.dtype() > x.dtype())
                          ? other.dtype()
                      : IsFloat(x.dtype()) ? x.dtype()
                                           : std::max(x.dtype(), other.dtype());
  if (axis < 0) return x.As(dtype);
  const Term missing = Max(other.Sizes().Size(0) - x.Sizes().Size(0) - axis, 0);
  return x.As(dtype).Reshape({x.Sizes(), n.List({1}).Expand({missing})});
}

template <Fn kFn>
Values Binary(const NodeContext& n) {
  return {Aligned(n, 0).Apply(kFn, {Aligned(n, 1)})};
}

Values Greater(const NodeContext& n) { return {Aligned(n, 0) > Aligned(n, 1)}; }
Values GreaterEqual(const NodeContext& n) { return {Aligned(n, 0) >= Aligned(n, 1)}; }
Values NotEqual(const NodeContext& n) { return {~Aligned(n, 0).Equals(Aligned(n, 1))}; }
Values FloorDiv(const NodeContext& n) { return {FloorDivide(Aligned(n, 0), Aligned(n, 1))}; }

template <Fn kFn>
Values Logical(const NodeContext& n) {
  return {n.Input(0).As(DType::kBool).Apply(kFn, {n.Input(1).As(DType::kBool)})};
}

template <Fn kOfBools, Fn kOfIntegers>
Values Bitwise(const NodeContext& n) {
  return {
      n.Input(0).Apply(n.Input(0).dtype() == DType::kBool ? kOfBools : kOfIntegers, {n.Input(1)})};
}

Values Not(const NodeContext& n) { return {~n.Input(0).As(DType::kBool)}; }
Values BitwiseNot(const NodeContext& n) {
  return {n.Input(0).dtype() == DType::kBool ? ~n.Input(0) : n.Input(0).Apply(Fn::kBitXor, {-1})};
}
Values IsInf(const NodeContext& n) { return {Abs(n.Input(0)).Equals(kInfinity)}; }
Values IsFinite(const NodeContext& n) { return {Abs(n.Input(0)) < kInfinity}; }
Values Where(const NodeContext& n) { return {n.Input(0).Where(n.Input(1), n.Input(2))}; }
Values CastOperator(const NodeContext& n) { return {n.Input(0).As(n.Type("dtype"))}; }
Values Square(const NodeContext& n) { return {n.Input(0) * n.Input(0)}; }
Values Rsqrt(const NodeContext& n) { return {1 / Sqrt(n.Input(0))}; }
Values Log2(const NodeContext& n) { return {Log(n.Input(0)) * std::numbers::log2e}; }

Values Round(const NodeContext& n) {
  if (n.Integer("decimals", 0) != 0) n.Refuse("rounding to decimals");
  // Paddle 2 rounds ties away from zero, and has no such attribute.
  return {n.Input(0).Apply(n.Has("decimals") ? Fn::kRound : Fn::kRoundAway)};
}

Values Power(const NodeContext& n) {
  const Term x = n.Input(0);
  return {Pow(x, n.OptionalInput(1) ? n.Single(1, x.dtype()) : x.Number(n.Real("y")))};
}

Values AddAll(const NodeContext& n) {
  const Values parts = n.Parts(0);
  Term sum = n.With(parts[0]);
  for (size_t i = 1; i < parts.size(); ++i) sum = sum + parts[i];
  return {sum};
}

Values Scale(const NodeContext& n) {
  Term x = n.Input(0);
  const double bias = n.Real("bias", 0);
  const bool scales_first = n.Flag("bias_after_scale", true);
  if (bias != 0 && !scales_first) x = x + bias;
  const Term scale = n.Single(1, x.dtype());
  if (SingleFloat(scale) != 1.0f && SingleInteger(scale) != 1) x = x * scale;
  return {bias != 0 && scales_first ? x + bias : x};
}

Values ClipOperator(const NodeContext& n) {
  const Term x = n.Input(0);
  return {Clip(x, n.Single(1, x.dtype()), n.Single(2, x.dtype()))};
}

Values Dropout(const NodeContext& n) {
  if (!n.Flag("is_test", true)) n.Refuse("dropout for training");
  const Term x = n.Input(0);
  if (n.Choice("mode", {"downgrade_in_infer", "downscale_in_infer", "upscale_in_train"}) == 2)
    return {x};
  return {x * (1 - (n.OptionalInput(2) ? n.Single(2, x.dtype()) : x.Number(n.Real("p"))))};
}

Values Relu6(const NodeContext& n) { return {Clip(n.Input(0), 0, n.Real("threshold", 6))}; }
Values HardTanh(const NodeContext& n) {
  return {Clip(n.Input(0), n.Real("t_min"), n.Real("t_max"))};
}
Values LeakyRelu(const NodeContext& n) {
  return {n.Input(0).Apply(Fn::kLeakyRelu, {n.Real("negative_slope")})};
}
Values EluOperator(const NodeContext& n) {
  return {Elu(n.Input(0), static_cast<float>(n.Real("alpha", 1)))};
}
Values Selu(const NodeContext& n) {
  return {Elu(n.Input(0), static_cast<float>(n.Real("alpha"))) * n.Real("scale")};
}
Values Gelu(const NodeContext& n) {
  return {n.Input(0).Apply(n.Flag("approximate") ? Fn::kGeluTanh : Fn::kGelu)};
}
Values SoftsignOperator(const NodeContext& n) { return {Softsign(n.Input(0))}; }
Values LogSigmoid(const NodeContext& n) { return {-(-n.Input(0)).Apply(Fn::kSoftplus)}; }
Values TanhShrink(const NodeContext& n) { return {n.Input(0) - Tanh(n.Input(0))}; }
Values Mish(const NodeContext& n) { return {n.Input(0) * Tanh(n.Input(0).Apply(Fn::kSoftplus))}; }

Values Swish(const NodeContext& n) {
  const Term x = n.Input(0);
  return {x * Sigmoid(n.Real("beta", 1) == 1 ? x : x * n.Real("beta"))};
}

Values Softplus(const NodeContext& n) {
  const Term scaled = n.Input(0) * n.Real("beta", 1);
  return {(scaled > n.Real("threshold", 20))
              .Where(n.Input(0), scaled.Apply(Fn::kSoftplus) / n.Real("beta", 1))};
}

Values HardSigmoidOperator(const NodeContext& n) {
  return {HardSigmoid(n.Input(0), static_cast<float>(n.Real("slope", 0.2)),
                      static_cast<float>(n.Real("offset", 0.5)))};
}

Values HardSwish(const NodeContext& n) {
  const Term x = n.Input(0);
  const double offset = n.Real("offset", 3);
  const double threshold = n.Real("threshold", 6);
  const double scale = n.Real("scale", 6);
  return {offset == 3 && threshold == 6 && scale == 6 ? x.Apply(Fn::kHardSwish)
                                                      : x * Clip(x + offset, 0, threshold) / scale};
}

Values Prelu(const NodeContext& n) {
  const Term x = n.Input(0);
  const int mode = n.Choice("mode", {"all", "channel", "element"});
  const Term slopes = mode == 0   ? n.Input(1).Reshape({})
                      : mode == 1 ? n.Input(1).Flat()
                                  : n.Input(1);
  return {x.Apply(Fn::kLeakyRelu,
                  {mode == 1 && n.Text("data_format", "NCHW").starts_with("NC") ? slopes.Along(x, 1)
                                                                                : slopes})};
}

constexpr OperatorEntry kOperators[] = {
    {"abs", "abs", Unary<Fn::kAbs>},
    {"acos", "acos", Unary<Fn::kAcos>},
    {"add", "elementwise_add", Binary<Fn::kAdd>, "X Y"},
    {"add_n", "sum", AddAll},
    {"asin", "asin", Unary<Fn::kAsin>},
    {"atan", "atan", Unary<Fn::kAtan>},
    {"bitwise_and", "bitwise_and", Bitwise<Fn::kAnd, Fn::kBitAnd>, "X Y"},
    {"bitwise_not", "bitwise_not", BitwiseNot},
    {"bitwise_or", "bitwise_or", Bitwise<Fn::kOr, Fn::kBitOr>, "X Y"},
    {"cast", "cast", CastOperator, "X", "dtype=out_dtype"},
    {"ceil", "ceil", Unary<Fn::kCeil>},
    {"clip", "clip", ClipOperator, "X Min|@min Max|@max"},
    {"cos", "cos", Unary<Fn::kCos>},
    {"cosh", "cosh", Unary<Fn::kCosh>},
    {"divide", "elementwise_div", Binary<Fn::kDivide>, "X Y"},
    {"dropout", "dropout", Dropout, "X Seed @dropout_prob", "mode=dropout_implementation"},
    {"elementwise_pow", "elementwise_pow", Binary<Fn::kPower>, "X Y"},
    {"elu", "elu", EluOperator},
    {"equal", "equal", Binary<Fn::kEqual>, "X Y"},
    {"erf", "erf", Unary<Fn::kErf>},
    {"exp", "exp", Unary<Fn::kExp>},
    {"floor", "floor", Unary<Fn::kFloor>},
    {"floor_divide", "elementwise_floordiv", FloorDiv, "X Y"},
    {"gelu", "gelu", Gelu},
    {"greater_equal", "greater_equal", GreaterEqual, "X Y"},
    {"greater_than", "greater_than", Greater, "X Y"},
    {"hardsigmoid", "hard_sigmoid", HardSigmoidOperator},
    {"hardswish", "hard_swish", HardSwish},
    {"hardtanh", "brelu", HardTanh},
    {"isfinite", "isfinite_v2", IsFinite},
    {"isinf", "isinf_v2", IsInf},
    {"isnan", "isnan_v2", Unary<Fn::kIsNan>},
    {"leaky_relu", "leaky_relu", LeakyRelu, "X", "negative_slope=alpha"},
    {"less_equal", "less_equal", Binary<Fn::kLessEqual>, "X Y"},
    {"less_than", "less_than", Binary<Fn::kLess>, "X Y"},
    {"log1p", "log1p", Unary<Fn::kLog1p>},
    {"log2", "log2", Log2},
    {"log", "log", Unary<Fn::kLog>},
    {"logical_and", "logical_and", Logical<Fn::kAnd>, "X Y"},
    {"logical_not", "logical_not", Not},
    {"logical_or", "logical_or", Logical<Fn::kOr>, "X Y"},
    {"logical_xor", "logical_xor", Logical<Fn::kXor>, "X Y"},
    {"logsigmoid", "logsigmoid", LogSigmoid},
    {"maximum", "elementwise_max", Binary<Fn::kMax>, "X Y"},
    {"minimum", "elementwise_min", Binary<Fn::kMin>, "X Y"},
    {"mish", "mish", Mish},
    {"multiply", "elementwise_mul", Binary<Fn::kMultiply>, "X Y"},
    {"not_equal", "not_equal", NotEqual, "X Y"},
    {"pow", "pow", Power, "X FactorTensor", "y=factor"},
    {"prelu", "prelu", Prelu, "X Alpha"},
    {"reciprocal", "reciprocal", Unary<Fn::kReciprocal>},
    {"relu6", "relu6", Relu6},
    {"relu", "relu", Unary<Fn::kRelu>},
    {"remainder", "elementwise_mod", Binary<Fn::kModulo>, "X Y"},
    {"round", "round", Round},
    {"rsqrt", "rsqrt", Rsqrt},
    {"scale", "scale", Scale, "X ScaleTensor|@scale"},
    {"selu", "selu", Selu},
    {"sigmoid", "sigmoid", Unary<Fn::kSigmoid>},
    {"sign", "sign", Unary<Fn::kSign>},
    {"silu", "silu", Swish},
    {"sin", "sin", Unary<Fn::kSin>},
    {"sinh", "sinh", Unary<Fn::kSinh>},
    {"softplus", "softplus", Softplus},
    {"softsign", "softsign", SoftsignOperator},
    {"sqrt", "sqrt", Unary<Fn::kSqrt>},
    {"square", "square", Square},
    {"subtract", "elementwise_sub", Binary<Fn::kSubtract>, "X Y"},
    {"swish", "swish", Swish},
    {"tan", "tan", Unary<Fn::kTan>},
    {"tanh", "tanh", Unary<Fn::kTanh>},
    {"tanh_shrink", "tanh_shrink", TanhShrink},
    {"where", "where", Where, "Condition X Y"},
};

}  // namespace

OperatorEntries ElementwiseOperators() { return kOperators; }

}  // namespace paddle
}  // namespace vmexe
