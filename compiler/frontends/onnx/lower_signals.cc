// Fourier transforms, window functions and mel filters.

#include <numbers>

#include "compiler/frontends/onnx/operator_table.h"

namespace vmexe {
namespace onnx {
namespace {

// Cuts an axis to `length`, or pads it with zeros.
Term WithLength(Term x, int64_t axis, Term length) { return x.Pad(axis, 0, length - x.Size(axis)); }

// From [..., 1 or 2] to [before, axis, after, 2].
Term AsComplexLines(Term x, const ir::Argument& axis) {
  const Term checked =
      x.Require((x.Size(-1) >= 1) & (x.Size(-1) <= 2), "the last axis must have size 1 or 2");
  return checked.Pad(-1, 0, 2 - x.Size(-1))
      .Reshape({x.Sizes(0, axis).Product(), x.Size(axis),
                x.SizesAfter(axis).Slice(0, 0, -1).Product(), 2});
}

Term Transform(Term lines, bool onesided) {
  const Term spectrum = lines.Invoke(ops::kFourier);
  return onesided ? spectrum.Slice(1, 0, lines.Size(1) / 2 + 1) : spectrum;
}

// The real signal whose spectrum starts with `half`.
Term InvertOnesided(Term half, Term length) {
  const Term head = WithLength(half, 1, length / 2 + 1);
  const Term conjugates = head * half.With(List(half.builder(), {1, -1})).As(half.dtype());
  const Term spectrum = head.Concat(1, {conjugates.Slice(1, 1, (length + 1) / 2).Reverse(1)});
  return spectrum.Invoke(ops::kFourier, {}, {.inverse = true}).Slice(3, 0, 1);
}

Values Dft(NodeContext& n) {
  const Term x = n.Input(0);
  const bool inverse = n.Flag("inverse");
  const bool onesided = n.Flag("onesided");
  const Term axis = n.opset() >= 20 && n.OptionalInput(2)
                        ? n.Input(2)
                        : Join(n.builder(), {n.opset() < 20 ? n.Integer("axis", 1) : -2});
  const Term lines = AsComplexLines(x, axis);
  const Term usual = inverse && onesided ? (lines.Size(1) - 1) * 2 : lines.Size(1);
  const Term length = n.OptionalInput(1) ? Join(n.builder(), {n.Input(1)}) : usual;
  const Term y = !inverse ? Transform(WithLength(lines, 1, length), onesided)
                 : onesided
                     ? InvertOnesided(lines, length)
                     : WithLength(lines, 1, length).Invoke(ops::kFourier, {}, {.inverse = true});
  return {y.Reshape({x.Sizes(0, axis), y.Size(1), x.SizesAfter(axis).Slice(0, 0, -1), y.Size(3)})};
}

Values Stft(NodeContext& n) {
  // PyTorch leaves out the last axis of a real signal.
  const Term x = n.Input(0)->type.HasRank(2) ? n.Input(0).Unsqueeze(2) : n.Input(0).WithRank(3);
  const Term window = n.OptionalInput(2);
  const Term given = Join(n.builder(), {n.Input(1)});
  const Term hop = given.Require(given > 0, "the step between frames must be positive",
                                 RequireAttrs::Failure::kOutOfRange);
  const Term length = n.OptionalInput(3) ? Join(n.builder(), {n.Input(3)})
                      : window           ? window.Size(0)
                                         : x.Size(1);
  const Term slack =
      (x.Size(1) - length).Require(length <= x.Size(1), "the signal is shorter than a frame");
  Term frames = x.Gather(1, (slack / hop + 1).Iota().Unsqueeze(1) * hop + length.Iota());
  if (window) frames = frames * window.Reshape({length, 1});
  const Term y = Transform(AsComplexLines(frames, 2), n.Flag("onesided", true));
  return {y.Reshape({frames.Sizes(0, 2), y.Size(1), 2})};
}

// a0 - a1 cos(t) + a2 cos(2t)
Values CosineWindow(NodeContext& n, double a0, double a1, double a2) {
  const Term size = n.Input(0).As(DType::kFloat64).Reshape({});
  const Term angles =
      size.Iota() * (2 * std::numbers::pi) / (n.Flag("periodic", true) ? size : size - 1);
  const Term window = a0 - angles.Apply(Fn::kCos) * a1 + (angles * 2).Apply(Fn::kCos) * a2;
  return {window.As(n.Type("output_datatype", DType::kFloat32))};
}

Values HannWindow(NodeContext& n) { return CosineWindow(n, 0.5, 0.5, 0); }

Values HammingWindow(NodeContext& n) {
  if (n.opset() < 29) return CosineWindow(n, 25.0 / 46, 21.0 / 46, 0);
  return CosineWindow(n, n.Real("alpha", 0.54f), n.Real("beta", 0.46f), 0);
}

Values BlackmanWindow(NodeContext& n) { return CosineWindow(n, 0.42, 0.5, 0.08); }

Values MelWeightMatrix(NodeContext& n) {
  const auto input = [&](int index) { return n.Input(index).As(DType::kFloat64).Reshape({}); };
  // A mel is a multiple of this, and the factor cancels.
  const auto pitch = [&](int index) { return (input(index) / 700).Apply(Fn::kLog1p); };
  const Term count = input(0) + 2;
  const Term hertz =
      (count.Iota() * ((pitch(4) - pitch(3)) / count) + pitch(3)).Apply(Fn::kExpm1) * 700;
  const Term edges = ((input(1) + 1) * hertz / input(2)).Apply(Fn::kFloor);
  const Term low = edges.Slice(0, 0, -2);
  const Term peak = edges.Slice(0, 1, -1);
  const Term high = edges.Slice(0, 2);
  const Term bins = ((input(1) / 2).Apply(Fn::kFloor) + 1).Iota().Unsqueeze(1);
  const Term slopes =
      (bins < peak).Where((bins - low) / (peak - low), (high - bins) / (high - peak));
  return {
      bins.Equals(peak).Where(1, Max(slopes, 0)).As(n.Type("output_datatype", DType::kFloat32))};
}

constexpr OperatorEntry kOperators[] = {
    {"BlackmanWindow", BlackmanWindow},
    {"DFT", Dft},
    {"HammingWindow", HammingWindow},
    {"HannWindow", HannWindow},
    {"MelWeightMatrix", MelWeightMatrix, Halves::kKept},
    {"STFT", Stft},
};

}  // namespace

OperatorEntries SignalOperators() { return kOperators; }

}  // namespace onnx
}  // namespace vmexe
