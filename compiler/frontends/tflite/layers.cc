// Convolutions, matrix products and pools.

#include "compiler/frontends/quantization.h"
#include "compiler/frontends/tf_family/lowerings.h"
#include "compiler/frontends/tflite/lowerings.h"

namespace vmexe {
namespace tflite {
namespace {

Window ReadWindow(const NodeContext& n, absl::Span<const char* const> axes = {"h", "w"}) {
  Window window = {.padding = n.Choice("padding", {"SAME", "VALID"}) == 0 ? Padding::kSameUpper
                                                                          : Padding::kExplicit};
  for (const char* axis : axes) {
    window.strides.push_back(n.Integer(absl::StrCat("stride_", axis)));
    window.dilations.push_back(n.Integer(absl::StrCat("dilation_", axis), 1));
  }
  return Tidied(window);
}

bool TakesBytes(const NodeContext& n, int input = 0) { return IsByte(n.Input(input).dtype()); }

template <typename T>
Term ListOf(const NodeContext& n, DType dtype, const std::vector<T>& values) {
  return n.With(n.builder().Constant(HostTensor::Of<T>(dtype, {std::ssize(values)}, values)));
}

// The quantization of input 1, which may vary along that axis only.
const Quantization& OfWeights(const NodeContext& n, int output_axis) {
  const Tensor& weights = n.InputTensor(1);
  if (!NodeContext::IsQuantized(weights))
    n.Refuse("a product of integers with weights that are not quantized");
  if (weights.quantization.scales.size() > 1 && weights.quantization.axis != output_axis) {
    n.Refuse(absl::StrCat("quantizing the weights along axis ", weights.quantization.axis));
  }
  return weights.quantization;
}

Offset InputOffset(const NodeContext& n, Term bytes, int input = 0) {
  return {bytes, n.With(Scalar(n.builder(), DType::kInt32,
                               static_cast<double>(n.StepOf(n.InputTensor(input)).zero_point)))};
}

// For each channel, the scale of the sums over that of the output.
struct Rescaling {
  Rescaling(const NodeContext& n, const Quantization& weights, int input, bool in_float32)
      : multipliers(n.With(nullptr)), exponents(multipliers) {
    const float x_scale = n.StepOf(n.InputTensor(input)).scale;
    std::vector<int64_t> lists[2];
    for (const float scale : weights.scales) {
      const double product = in_float32 ? x_scale * scale : double{x_scale} * scale;
      const FixedPoint fixed = FixedPointOf(n, product / n.StepOf(n.OutputTensor()).scale);
      lists[0].push_back(fixed.multiplier);
      lists[1].push_back(fixed.exponent);
    }
    multipliers = ListOf(n, DType::kInt32, lists[0]);
    exponents = ListOf(n, DType::kInt32, lists[1]);
  }

  Term multipliers;
  Term exponents;
};

struct IntegerProduct {
  Term Invoke(const TypedOperator<QuantizedAttrs>& op, const Window& window = {}) const {
    const Quantization& q = OfWeights(n, output_axis);
    // Where there is one scale, TFLite 2.19 multiplies the two in float32, but for int8
    // convolutions.
    const bool in_float32 =
        q.scales.size() == 1 && (&op == &ops::kQuantizedMatMul || x.dtype() == DType::kUint8);
    const Rescaling rescaling(n, q, 0, in_float32);
    Values operands = QuantizedOperands(
        InputOffset(n, x), {weights, ListOf(n, DType::kInt32, q.zero_points)}, n.OptionalInput(2));
    operands[QuantizedAttrs::kMultipliers] = rescaling.multipliers;
    operands[QuantizedAttrs::kExponents] = rescaling.exponents;
    QuantizedAttrs attrs;
    attrs.window = window;
    attrs.SetByteResult(n.OutputType(), n.ActivationRange());
    return n.With(n.builder().Invoke(op, operands, attrs));
  }

  const NodeContext& n;
  Term x;
  Term weights;
  int output_axis;  // Of the weights in the file.
};

// `arrange` makes [height, width, inputs per group, outputs] of the weights.
Values Convolve(const NodeContext& n, int64_t inputs_per_group, int output_axis,
                Term (*arrange)(Term)) {
  const Term x = n.Input(0).WithRank(4);
  const std::vector<int64_t>& declared = n.InputTensor(0).sizes;
  const Dim channels = x->type.shape ? x->type.shape->back() : 0;
  const int64_t groups = (channels.known()   ? channels.value()
                          : declared.empty() ? 1
                                             : declared.back()) /
                         std::max<int64_t>(inputs_per_group, 1);
  const Term weights = GroupWeights(arrange(TakesBytes(n) ? n.Input(1) : n.RealInput(1)),
                                    std::max<int64_t>(groups, 1), 2);
  if (TakesBytes(n))
    return {IntegerProduct{n, x, weights, output_axis}.Invoke(ops::kQuantizedConv, ReadWindow(n))};
  return {n.Activate(x.Invoke(ops::kConv, {weights, n.OptionalInput(2)}, {{}, ReadWindow(n)}))};
}

// The weights end in [inputs, outputs]. If only they are bytes, each row of x is quantized to fit.
Term Product(const NodeContext& n, Term x, Term weights, int output_axis) {
  if (TakesBytes(n))
    return IntegerProduct{n, x, weights, output_axis}.Invoke(ops::kQuantizedMatMul);
  if (!TakesBytes(n, 1)) return n.Activate(x.Invoke(ops::kMatMul, {weights, n.OptionalInput(2)}));
  const Quantization& q = OfWeights(n, output_axis);
  const Values rows = n.builder().InvokeAll(ops::kDynamicQuantize, {x}, {.per_row = true}, 3);
  const Values operands = QuantizedOperands({n.With(rows[0]), n.With(rows[2])},
                                            {weights, ListOf(n, DType::kInt32, q.zero_points)});
  const Term y = n.With(n.builder().Invoke(ops::kQuantizedMatMul, operands)).As(DType::kFloat32) *
                 ListOf(n, DType::kFloat32, q.scales) * rows[1];
  return n.Activate(n.OptionalInput(2) ? y + n.Input(2) : y);
}

Term PoolOf(const NodeContext& n, Term x, Pooling kind) {
  return x.Invoke(ops::kPool, {},
                  {.kind = kind,
                   .kernel = {n.Integer("height"), n.Integer("width")},
                   .window = ReadWindow(n),
                   .to_nearest = IsByte(x.dtype())});
}

// The stored values are pooled as they are.
Values PoolAndActivate(const NodeContext& n, Pooling kind) {
  const Term y = PoolOf(n, n.Input(0), kind);
  if (!TakesBytes(n) || n.Integer("activation") == 0) return {n.Activate(y)};
  return {Clip(y, n.ActivationRange().low, n.ActivationRange().high)};
}

}  // namespace

Values Conv2d(NodeContext& n) {
  const std::vector<int64_t>& sizes = n.InputTensor(1).sizes;
  return Convolve(n, sizes.empty() ? INT64_MAX : sizes.back(), 0,
                  [](Term weights) { return weights.Transpose({1, 2, 3, 0}); });
}

Values DepthwiseConv2d(NodeContext& n) {
  return Convolve(n, 1, 3, [](Term weights) { return weights.Transpose({1, 2, 0, 3}); });
}

Values Conv3d(NodeContext& n) {
  return {n.Activate(n.Input(0).Invoke(ops::kConv, {n.Input(1).Unsqueeze(0), n.OptionalInput(2)},
                                       {{}, ReadWindow(n, {"d", "h", "w"})}))};
}

// Its inputs are the result's sizes, the weights, the image and the bias.
Values TransposeConv(NodeContext& n) {
  const auto convolve = [&](Term x, Term weights) {
    const Term y = tf_family::ConvolveBackward(x, weights.Transpose({1, 2, 0, 3}), n.Input(0),
                                               ReadWindow(n), 2);
    return n.OptionalInput(3) ? y + n.Input(3) : y;
  };
  if (!TakesBytes(n, 2)) return {n.Activate(convolve(n.Input(2), n.RealInput(1)))};
  const Quantization& q = OfWeights(n, 0);
  const Term sums = convolve(
      n.Input(2).As(DType::kInt32) - InputOffset(n, n.Input(2), 2).zero_points,
      n.Input(1).As(DType::kInt32) - ListOf(n, DType::kInt32, q.zero_points).Along(n.Input(1), 0));
  const Rescaling rescaling(n, q, 2, n.Input(2).dtype() == DType::kUint8);
  const Term y = sums.Apply(Fn::kRescale, {rescaling.multipliers, rescaling.exponents}) +
                 n.StepOf(n.OutputTensor()).zero_point;
  return {Clip(y, n.ActivationRange().low, n.ActivationRange().high).As(n.OutputType())};
}

Values FullyConnected(NodeContext& n) {
  if (n.Flag("shuffled")) n.Refuse("the shuffled format of weights");
  const Term weights = n.Input(1).Widened().Transpose({1, 0});
  return {Product(n, n.Flag("keeps_rank") ? n.Input(0) : n.Input(0).Reshape({-1, weights.Size(0)}),
                  weights, 0)};
}

Values BatchMatMul(NodeContext& n) {
  const int rank = static_cast<int>(n.InputTensor(1).sizes.size());
  const Term weights = tf_family::Adjoint(n, 1, "adj_y");
  return {Product(n, tf_family::Adjoint(n, 0, "adj_x"),
                  weights->type.shape || rank == 0 ? weights : weights.WithRank(rank),
                  rank - 1 - n.Flag("adj_y"))};
}

Values AveragePool(NodeContext& n) { return PoolAndActivate(n, Pooling::kAverage); }
Values MaxPool(NodeContext& n) { return PoolAndActivate(n, Pooling::kMax); }
Values L2Pool(NodeContext& n) {
  return {n.Activate(Sqrt(PoolOf(n, n.Input(0) * n.Input(0), Pooling::kAverage)))};
}

}  // namespace tflite
}  // namespace vmexe
