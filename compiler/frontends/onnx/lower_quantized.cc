// Quantization, and products of quantized tensors.

#include "base/narrow.h"
#include "compiler/frontends/onnx/operator_table.h"
#include "compiler/frontends/onnx/quantized.h"
#include "compiler/frontends/onnx/windows.h"
#include "compiler/frontends/quantization.h"
#include "kernels/window_geometry.h"

namespace vmexe {
namespace onnx {
namespace {

bool IsSingle(const Value* parameter) {
  const std::optional<Shape> shape = parameter->type.StaticShape();
  return shape && shape->count() == 1;
}

// Spreads a scale or a zero point over `x`: whole, along an axis, or in blocks along it.
class Granularity {
 public:
  Granularity(NodeContext& n, Term x)
      : x_(x), axis_(n.Integer("axis", 1)), block_(n.Integer("block_size", 0)) {}

  Term Spread(Term parameter) const {
    if (block_ > 0) return parameter.Gather(axis_, x_.Size(axis_).Iota() / block_);
    return IsSingle(parameter) ? parameter.Reshape({}) : parameter.Along(x_, axis_);
  }

 private:
  Term x_;
  int64_t axis_;
  int64_t block_;
};

// Rounds to nearest, ties to even, and saturates.
Term RoundInto(Term scaled, Term zero_point, DType to) {
  const float high = IsNarrow(to) ? LargestOf(to) : static_cast<float>(RangeOf(to).max);
  const bool is_unsigned = IsUnsigned(to) || to == DType::kUint4 || to == DType::kUint2;
  const Term whole = scaled.Apply(Fn::kRound);
  return Clip(zero_point ? whole + zero_point.As(whole.dtype()) : whole,
              is_unsigned ? 0 : -high - 1, high)
      .As(to);
}

Values QuantizeLinear(NodeContext& n) {
  const Granularity granularity(n, n.Input(0));
  const DType precision = n.Type("precision", n.Input(1).dtype());
  const DType division = IsFloat(precision) ? precision : DType::kFloat32;
  const auto rounded = [&](Term value) { return value.As(division).Widened(); };
  const Term scale = granularity.Spread(rounded(n.Input(1)));
  const Term zero_point = n.OptionalInput(2) ? granularity.Spread(n.Input(2)) : n.OptionalInput(2);
  const DType to = n.Type("output_dtype", zero_point ? zero_point.dtype() : DType::kUint8);
  if (IsByte(to) && division == DType::kFloat32) {
    n.Ignore("saturate");
    return {Quantize(rounded(n.Input(0)), scale,
                     zero_point ? zero_point : n.With(Scalar(n.builder(), to, 0)))};
  }
  const Term scaled = rounded(rounded(n.Input(0)) / scale);
  if (IsInteger(to) || IsNarrowInteger(to)) {
    n.Ignore("saturate");  // It concerns 8-bit floats only.
    return {RoundInto(scaled, zero_point, to)};
  }
  return {Convert(n, zero_point ? scaled + zero_point.As(scaled.dtype()) : scaled, to)};
}

Values DequantizeLinear(NodeContext& n) {
  const Granularity granularity(n, n.Input(0));
  const Term zero_point =
      n.OptionalInput(2) ? granularity.Spread(n.Input(2).As(DType::kFloat32)) : n.OptionalInput(2);
  return {Dequantize(n.Input(0), granularity.Spread(n.Input(1).As(DType::kFloat32)), zero_point)
              .As(n.Type("output_dtype", n.Input(1).dtype()))};
}

Values DynamicQuantizeLinear(NodeContext& n) {
  Values results = n.builder().InvokeAll(ops::kDynamicQuantize, {n.Input(0)}, {}, 3);
  results[2] = n.With(results[2]).As(DType::kUint8);
  return results;
}

// A vector of parameters for the rows of a matrix, shaped to broadcast along them.
Term PerRow(Term parameter) {
  const bool is_vector =
      parameter && parameter->type.HasRank(1) && !parameter->type.shape->front().Is(1);
  return is_vector ? parameter.Unsqueeze(-1) : parameter;
}

Term Centered(Term x, Term zero_point) {
  const DType wide = IsInteger(x.dtype()) ? DType::kInt32 : DType::kFloat32;
  return zero_point ? x.As(wide) - zero_point.As(wide) : x.As(wide);
}

Values MatMulInteger(NodeContext& n) {
  return {MultiplyIntegers(n.Input(0), n.OptionalInput(2), n.Input(1), n.OptionalInput(3))};
}

// Of the QLinear operators, whose inputs 6 and 7 are the result's scale and zero point.
Term Requantize(NodeContext& n, Term sums, Term scale) {
  const Term scaled = sums.As(DType::kFloat32) * (scale / n.Input(6));
  const Term zero_point = n.Input(7);
  if (IsInteger(zero_point.dtype())) return Quantize(scaled, scaled.Number(1), zero_point);
  return Convert(n, scaled + zero_point.As(DType::kFloat32), zero_point.dtype());
}

Values QLinearMatMul(NodeContext& n) {
  const Term sums = MultiplyIntegers(n.Input(0), n.Input(2), n.Input(3), n.Input(5));
  return {Requantize(n, sums, PerRow(n.Input(1)) * n.Input(4))};
}

Term ConvolveIntegers(NodeContext& n, Offset x, Offset weights, Value* bias) {
  const Term w = weights.bytes;
  if (!IsByte(x.bytes.dtype()) || !IsByte(w.dtype()) || !w->type.shape ||
      w->type.rank() > 2 + WindowGeometry::kMaxAxes) {
    const Term centres = weights.zero_points;
    return Convolve(n, Centered(x.bytes, x.zero_points),
                    Centered(w, centres ? centres.Along(w, 0) : centres), bias);
  }
  const ChannelsLastConv conv = ReadConv(n, x.bytes, w);
  const auto flat = [](Term list) { return list ? list.Flat() : list; };
  QuantizedAttrs attrs;
  attrs.window = conv.window;
  const Values operands = QuantizedOperands({conv.x, flat(x.zero_points)},
                                            {conv.weights, flat(weights.zero_points)}, bias);
  return ChannelsFirst(n.With(n.builder().Invoke(ops::kQuantizedConv, operands, attrs)),
                       conv.spatial);
}

Values ConvInteger(NodeContext& n) {
  return {ConvolveIntegers(n, {n.Input(0), n.OptionalInput(2)}, {n.Input(1), n.OptionalInput(3)},
                           nullptr)};
}

Values QLinearConv(NodeContext& n) {
  const Term sums =
      ConvolveIntegers(n, {n.Input(0), n.Input(2)}, {n.Input(3), n.Input(5)}, n.OptionalInput(8));
  return {Requantize(n, sums, n.Input(1) * n.Input(4).Along(sums, 1))};
}

struct Dequantized {
  Offset offset;
  Term scale;
};

// If `x` is dequantized bytes whose parameters vary along that axis at most. They come as lists.
std::optional<Dequantized> AsDequantized(Term x, std::optional<int> axis) {
  const Values* operands = OperandsOf(x, Fn::kDequantize);
  if (operands == nullptr || (axis && !x->type.shape)) return std::nullopt;
  for (const Value* parameter : {(*operands)[1], (*operands)[2]}) {
    const std::optional<Shape> shape = parameter->type.StaticShape();
    if (shape && shape->rank() == 0) continue;
    if (!shape || !axis || !x->type.SameShape((*operands)[0]->type)) return std::nullopt;
    const int own_axis = WrapAxis(*axis, x->type.rank()) - (x->type.rank() - shape->rank());
    if (own_axis < 0 || (*shape)[own_axis] != shape->count()) return std::nullopt;
  }
  const auto listed = [&](int index) {
    return axis ? x.With((*operands)[index]).Flat() : x.With((*operands)[index]);
  };
  return Dequantized{{x.With((*operands)[0]), listed(2)}, listed(1)};
}

constexpr OperatorEntry kOperators[] = {
    {"ConvInteger", ConvInteger},
    {"DequantizeLinear", DequantizeLinear, Halves::kKept},
    {"DynamicQuantizeLinear", DynamicQuantizeLinear},
    {"MatMulInteger", MatMulInteger},
    {"QLinearConv", QLinearConv},
    {"QLinearMatMul", QLinearMatMul},
    {"QuantizeLinear", QuantizeLinear, Halves::kKept},
    {"com.microsoft.DequantizeLinear", DequantizeLinear, Halves::kKept},
    {"com.microsoft.QuantizeLinear", QuantizeLinear, Halves::kKept},
};

}  // namespace

Term Dequantize(Term x, Term scale, Term zero_point) {
  if (IsByte(x.dtype()))
    return x.Dequantize(scale, zero_point ? zero_point.As(DType::kFloat32) : scale.Number(0));
  const Term real = x.As(DType::kFloat32);
  return (zero_point ? real - zero_point.As(DType::kFloat32) : real) * scale;
}

Term Quantize(Term x, Term scale, Term zero_point) {
  const DType to = zero_point ? zero_point.dtype() : DType::kUint8;
  if (!IsByte(to)) return RoundInto(x / scale, zero_point, to);
  const auto scalar_if_single = [](Term parameter) {
    return IsSingle(parameter) ? parameter.Reshape({}) : parameter;
  };
  return x.Quantize(scalar_if_single(scale),
                    zero_point ? scalar_if_single(zero_point.As(DType::kFloat32)) : x.Number(0),
                    to);
}

Term MultiplyIntegers(Term a, Term a_zero_point, Term b, Term b_zero_point) {
  a_zero_point = PerRow(a_zero_point);
  const bool has_list =
      !b_zero_point || (b_zero_point->type.shape && b_zero_point->type.rank() <= 1);
  if (!IsByte(a.dtype()) || !IsByte(b.dtype()) || !b->type.shape || b->type.rank() < 2 ||
      !has_list) {
    return Centered(a, a_zero_point).MatMul(Centered(b, b_zero_point));
  }
  if (a_zero_point) {
    a_zero_point = IsSingle(a_zero_point) ? a_zero_point.Reshape({})
                                          : a_zero_point.Expand({a.Sizes(0, -1), 1});
  }
  return a.With(a.builder().Invoke(ops::kQuantizedMatMul,
                                   QuantizedOperands({a, a_zero_point}, {b, b_zero_point})));
}

std::optional<Term> MultiplyDequantized(Term a, Term b, bool transposes_b) {
  if (!b->type.shape || b->type.rank() < 2) return std::nullopt;
  const std::optional<Dequantized> left = AsDequantized(a, std::nullopt);
  const std::optional<Dequantized> right =
      left ? AsDequantized(b, transposes_b ? -2 : -1) : std::nullopt;
  if (!right) return std::nullopt;
  const Term weights = transposes_b ? right->offset.bytes.Transpose({1, 0}) : right->offset.bytes;
  const Term sums = MultiplyIntegers(left->offset.bytes, left->offset.zero_points, weights,
                                     right->offset.zero_points);
  return sums.As(DType::kFloat32) * (left->scale * right->scale);
}

std::optional<Term> ConvolveDequantized(NodeContext& n, Term x, Term weights) {
  const std::optional<Dequantized> left = AsDequantized(x, std::nullopt);
  const std::optional<Dequantized> right =
      left && !weights->type.HasRank(0) ? AsDequantized(weights, 0) : std::nullopt;
  if (!right || weights->type.rank() > 2 + WindowGeometry::kMaxAxes) return std::nullopt;
  const Term sums = ConvolveIntegers(n, left->offset, right->offset, nullptr);
  return sums.As(DType::kFloat32) * (left->scale * right->scale).Along(sums, 1);
}

OperatorEntries QuantizedOperators() { return kOperators; }

}  // namespace onnx
}  // namespace vmexe
