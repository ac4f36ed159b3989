// The operators that ONNX Runtime's quantizer writes in its own domain.

#include "compiler/frontends/onnx/operator_table.h"
#include "compiler/frontends/onnx/quantized.h"

namespace vmexe {
namespace onnx {
namespace {

Term Scalar(Term parameter) { return parameter ? parameter.Reshape({}) : parameter; }

// A tensor is followed by its scale and zero point, and so would be the result.
Term RealInput(NodeContext& n, int index) {
  return Dequantize(n.Input(index), Scalar(n.Input(index + 1)), Scalar(n.OptionalInput(index + 2)));
}

Values Result(NodeContext& n, Term real, int scale, DType dtype) {
  const Term zero_point =
      n.OptionalInput(scale + 1) ? n.Input(scale + 1) : real.Number(0).As(dtype);
  return {Quantize(real, n.Input(scale), zero_point)};
}

Values UnaryResult(NodeContext& n, Term real) { return Result(n, real, 3, n.Input(0).dtype()); }

template <Fn kFn>
Values Binary(NodeContext& n) {
  return Result(n, RealInput(n, 0).Apply(kFn, {RealInput(n, 3)}), 6, n.Input(0).dtype());
}

Values QLinearSigmoid(NodeContext& n) { return UnaryResult(n, Sigmoid(RealInput(n, 0))); }

Values QLinearLeakyRelu(NodeContext& n) {
  return UnaryResult(n, RealInput(n, 0).Apply(Fn::kLeakyRelu, {n.Real("alpha", 0.01f)}));
}

Values QLinearSoftmax(NodeContext& n) {
  const Term x = RealInput(n, 0);
  const bool flattens = n.Integer("opset") < 13;
  const int64_t axis = n.Integer("axis", flattens ? 1 : -1);
  if (!flattens) return UnaryResult(n, x.Invoke(ops::kSoftmax, {}, {axis}));
  return UnaryResult(
      n, n.With(FlattenAt(n.builder(), x, axis)).Invoke(ops::kSoftmax).Reshape({x.Sizes()}));
}

Values QLinearAveragePool(NodeContext& n) {
  n.RequireDefault("channels_last", 0);
  return UnaryResult(n, AveragePoolOf(n, RealInput(n, 0)));
}

Values QLinearGlobalAveragePool(NodeContext& n) {
  const Term x = RealInput(n, 0);
  return UnaryResult(n, x.Mean(x.Axes(2) - n.Flag("channels_last")));
}

Values QLinearConcat(NodeContext& n) {
  Values parts;
  for (int i = 2; i < n.num_inputs(); i += 3)
    parts.push_back(Result(n, RealInput(n, i), 0, n.Input(i).dtype())[0]);
  return {n.builder().Invoke(ops::kConcat, parts, {n.Integer("axis")})};
}

Values QLinearWhere(NodeContext& n) {
  return Result(n, n.Input(0).Where(RealInput(n, 1), RealInput(n, 4)), 7, n.Input(1).dtype());
}

Values QGemm(NodeContext& n) {
  const auto matrix = [&](int index, const char* flag) {
    return n.Input(index).Transpose(n.Flag(flag) ? std::vector<int64_t>{1, 0}
                                                 : std::vector<int64_t>{0, 1});
  };
  Term sums = MultiplyIntegers(matrix(0, "transA"), n.Input(2), matrix(3, "transB"), n.Input(5))
                  .As(DType::kFloat32);
  if (n.OptionalInput(6)) sums = sums + n.Input(6).As(DType::kFloat32);
  const Term real = sums * (n.Input(1) * n.Input(4) * n.Real("alpha", 1));
  return n.OptionalInput(7) ? Result(n, real, 7, n.Input(0).dtype()) : Values{real};
}

Values ScaledWithBias(Term sums, Term scale, Term bias) {
  const Term real = sums.As(DType::kFloat32) * scale;
  return {bias ? real + bias : real};
}

Values MatMulIntegerToFloat(NodeContext& n) {
  n.SetResultType(0, n.DeclaredType(2));
  const Term sums =
      MultiplyIntegers(n.Input(0), n.OptionalInput(4), n.Input(1), n.OptionalInput(5));
  return ScaledWithBias(sums, n.Input(2) * n.Input(3), n.OptionalInput(6));
}

Values DynamicQuantizeMatMul(NodeContext& n) {
  const Values x = n.builder().InvokeAll(ops::kDynamicQuantize, {n.Input(0)}, {}, 3);
  const Term sums = MultiplyIntegers(n.With(x[0]), n.With(x[2]), n.Input(1), n.OptionalInput(3));
  return ScaledWithBias(sums, n.Input(2) * x[1], n.OptionalInput(4));
}

constexpr OperatorEntry kOperators[] = {
    {"com.microsoft.DynamicQuantizeMatMul", DynamicQuantizeMatMul},
    {"com.microsoft.MatMulIntegerToFloat", MatMulIntegerToFloat},
    {"com.microsoft.QGemm", QGemm},
    {"com.microsoft.QLinearAdd", Binary<Fn::kAdd>},
    {"com.microsoft.QLinearAveragePool", QLinearAveragePool, Halves::kWidened, "channels_last"},
    {"com.microsoft.QLinearConcat", QLinearConcat},
    {"com.microsoft.QLinearGlobalAveragePool", QLinearGlobalAveragePool},
    {"com.microsoft.QLinearLeakyRelu", QLinearLeakyRelu},
    {"com.microsoft.QLinearMul", Binary<Fn::kMultiply>},
    {"com.microsoft.QLinearSigmoid", QLinearSigmoid},
    {"com.microsoft.QLinearSoftmax", QLinearSoftmax},
    {"com.microsoft.QLinearWhere", QLinearWhere},
};

}  // namespace

OperatorEntries MicrosoftOperators() { return kOperators; }

}  // namespace onnx
}  // namespace vmexe
