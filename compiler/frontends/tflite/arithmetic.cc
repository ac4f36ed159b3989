// Elementwise operators. Sums, products and requantization match TFLite's integers exactly.

#include <algorithm>
#include <cstring>
#include <vector>

#include "compiler/frontends/tflite/lowerings.h"
#include "vm/invoker.h"

namespace vmexe {
namespace tflite {
namespace {

Term Rescale(const NodeContext& n, Term x, double factor) {
  const FixedPoint fixed = FixedPointOf(n, factor);
  return x.Apply(Fn::kRescale, {fixed.multiplier, fixed.exponent});
}

Term Centered(const NodeContext& n, int input, int64_t factor = 1) {
  return n.Input(input)
      .As(DType::kInt32)
      .Apply(Fn::kMultiplyAdd, {factor, -factor * n.StepOf(n.InputTensor(input)).zero_point});
}

Term Finish(const NodeContext& n, Term x, double factor) {
  const ByteRange range = n.ActivationRange();
  return Clip(Rescale(n, x, factor) + range.zero_point, range.low, range.high).As(n.OutputType());
}

// A sum takes half the time in floats. Scales near the true ones usually give the same byte for
// every pair of bytes, and there are few enough pairs to try them all.
QuantizedAddAttrs FasterTwin(const QuantizedAddAttrs& exact, DType dtype, double a_scale,
                             double b_scale) {
  constexpr int64_t kPairs = 256 * 256;
  std::vector<std::byte> bytes(2 * kPairs);
  for (int64_t i = 0; i < kPairs; ++i) {
    bytes[i] = static_cast<std::byte>(i);
    bytes[kPairs + i] = static_cast<std::byte>(i >> 8);
  }
  const TensorView a = {.data = bytes.data(), .dtype = dtype, .shape = {kPairs}};
  const TensorView b = {.data = bytes.data() + kPairs, .dtype = dtype, .shape = {kPairs}};
  Evaluator evaluator;
  const auto wanted = evaluator.Run(ops::kQuantizedAdd, &exact, {&a, &b}, 1);
  for (const double a_nudge : {0.0, 1e-7, -1e-7}) {
    for (const double b_nudge : {0.0, 1e-7, -1e-7}) {
      const QuantizedAddAttrs twin = {
          .a = {exact.a.zero_point, static_cast<float>(a_scale * (1 + a_nudge))},
          .b = {exact.b.zero_point, static_cast<float>(b_scale * (1 + b_nudge))},
          .range = exact.range};
      const auto got = evaluator.Run(ops::kQuantizedAdd, &twin, {&a, &b}, 1);
      if (wanted.ok() && got.ok() &&
          std::memcmp(wanted->front().data, got->front().data, kPairs) == 0)
        return twin;
    }
  }
  return exact;
}

// Both operands go to a common scale, with 20 bits to spare.
Values AddOrSubtract(const NodeContext& n, Fn fn) {
  if (!NodeContext::IsQuantized(n.OutputTensor()))
    return {n.Activate(n.Input(0).Apply(fn, {n.Input(1)}))};
  constexpr int64_t kRoom = 1 << 20;
  const double scales[] = {n.StepOf(n.InputTensor(0)).scale, n.StepOf(n.InputTensor(1)).scale};
  const double common = 2 * std::max(scales[0], scales[1]);
  const double to_output = common / kRoom / n.StepOf(n.OutputTensor()).scale;
  if (fn == Fn::kAdd && n.Input(0)->type.SameShape(n.Input(1)->type) &&
      n.Input(0).dtype() == n.Input(1).dtype() && to_output < 0.25) {
    // The factor of the coarser operand is exactly a half. If both are, one more bit makes up for
    // it.
    const int a = scales[0] >= scales[1] ? 0 : 1;
    const bool are_equal = scales[0] == scales[1];
    const FixedPoint of_b(scales[1 - a] / common / (1 + are_equal));
    const FixedPoint of_sum(to_output);
    const QuantizedAddAttrs exact = {.a = {n.StepOf(n.InputTensor(a)).zero_point},
                                     .b = {n.StepOf(n.InputTensor(1 - a)).zero_point},
                                     .fixed_point = true,
                                     .b_shift = 20 + are_equal,
                                     .b_rescaling = {of_b.multiplier, of_b.exponent},
                                     .rescaling = {of_sum.multiplier, of_sum.exponent},
                                     .range = n.ActivationRange()};
    const double out_scale = n.StepOf(n.OutputTensor()).scale;
    return {n.Input(a).Invoke(
        ops::kQuantizedAdd, {n.Input(1 - a)},
        FasterTwin(exact, n.OutputType(), scales[a] / out_scale, scales[1 - a] / out_scale))};
  }
  const auto operand = [&](int index) {
    return Rescale(n, Centered(n, index, kRoom), scales[index] / common);
  };
  return {Finish(n, operand(0).Apply(fn, {operand(1)}), to_output)};
}

}  // namespace

FixedPoint FixedPointOf(const NodeContext& n, double factor) {
  const FixedPoint fixed(factor);
  if (fixed.exponent > 30) n.Refuse(absl::StrCat("a ratio of scales of ", factor));
  return fixed;
}

Values Add(NodeContext& n) { return AddOrSubtract(n, Fn::kAdd); }
Values Subtract(NodeContext& n) { return AddOrSubtract(n, Fn::kSubtract); }

Values Multiply(NodeContext& n) {
  if (n.Input(0).dtype() == DType::kBool) return {n.Input(0) & n.Input(1)};
  if (n.OutputTensor().is_complex) n.Refuse("a product of complex numbers");
  if (!NodeContext::IsQuantized(n.OutputTensor())) return {n.Activate(n.Input(0) * n.Input(1))};
  const float factor = n.StepOf(n.InputTensor(0)).scale * n.StepOf(n.InputTensor(1)).scale /
                       n.StepOf(n.OutputTensor()).scale;
  return {Finish(n, Centered(n, 0) * Centered(n, 1), factor)};
}

Values Quantize(NodeContext& n) {
  if (n.Input(0).dtype() == DType::kFloat32) return {n.AsOutput(n.Input(0))};
  return {Finish(n, Centered(n, 0),
                 double{n.StepOf(n.InputTensor(0)).scale} / n.StepOf(n.OutputTensor()).scale)};
}

Values Dequantize(NodeContext& n) {
  const Term x = n.RealInput(0);
  if (!IsFloat(x.dtype())) n.Refuse(absl::StrCat("dequantizing ", Name(x.dtype())));
  return {x.As(DType::kFloat32)};
}

Values Divide(NodeContext& n) { return {n.Activate(n.Input(0) / n.Input(1))}; }
Values Prelu(NodeContext& n) { return {n.Input(0).Apply(Fn::kLeakyRelu, {n.Input(1)})}; }
Values HardSwish(NodeContext& n) { return {n.Input(0).Apply(Fn::kHardSwish)}; }
Values Gelu(NodeContext& n) {
  return {n.Input(0).Apply(n.Flag("approximate") ? Fn::kGeluTanh : Fn::kGelu)};
}

Values L2Normalization(NodeContext& n) {
  const Term x = n.Input(0);
  return {n.Activate(x / Max(Sqrt((x * x).Sum(-1)), 1e-6))};
}

Values Bucketize(NodeContext& n) {
  const std::vector<double> list = n.Reals("boundaries");
  const Term boundaries = n.With(
      n.builder().Constant(HostTensor::Of<double>(DType::kFloat64, {std::ssize(list)}, list)));
  return {(~(n.Input(0).As(DType::kFloat64).Unsqueeze(-1) < boundaries))
              .As(DType::kInt32)
              .Sum(-1)
              .Squeeze(-1)};
}

Values Cast(NodeContext& n) {
  if (n.InputTensor(0).is_complex || n.OutputTensor().is_complex)
    n.Refuse("a cast of complex numbers");
  return {n.Input(0).As(n.OutputType())};
}

Values BitCast(NodeContext& n) {
  if (SizeOf(n.Input(0).dtype()) != SizeOf(n.OutputType())) n.Refuse("a change of width");
  return {n.Input(0).BitCast(n.OutputType())};
}

}  // namespace tflite
}  // namespace vmexe
