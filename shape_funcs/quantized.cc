#include "shape_funcs/quantized.h"

#include <algorithm>

namespace vmexe {
namespace {

using Attrs = QuantizedAttrs;

absl::Status CheckRange(const ByteRange& range, DType dtype) {
  const IntegerRange whole = RangeOf(dtype);
  if (std::min(range.low, range.zero_point) < whole.min || range.low > range.high ||
      std::max(range.high, range.zero_point) > whole.max) {
    return OutOfRange("the zero point or the bounds do not fit ", Name(dtype));
  }
  return absl::OkStatus();
}

absl::Status CheckResult(const Attrs& attrs, const ShapeContext& c) {
  const DType result = attrs.result_type();
  const bool scales = c.has(Attrs::kScales);
  const bool rescales = c.has(Attrs::kMultipliers);
  if (scales + rescales != (result != DType::kInt32) || (rescales && !IsByte(result)) ||
      rescales != c.has(Attrs::kExponents) || (c.has(Attrs::kShifts) && !scales)) {
    return TypeError("the scaling operands do not fit a result of ", Name(result));
  }
  return IsByte(result) ? CheckRange(attrs.range, result) : absl::OkStatus();
}

// The float operator's rule then checks that these operands broadcast to the result.
absl::Status CheckParameters(const Attrs& attrs, Dim rows, ShapeContext& c) {
  for (int operand = Attrs::kWeightZeroPoints; operand < Attrs::kNumOperands; ++operand) {
    if (c.has(operand)) c.Require(c.rank(operand) <= 1, "a parameter of the columns is no list");
  }
  if (c.has(Attrs::kZeroPoints)) {
    const Dim count = c.count(Attrs::kZeroPoints);
    c.Require(Max(Equal(count, 1), Equal(count, rows)), "the zero points do not fit the input");
  }
  return CheckResult(attrs, c);
}

}  // namespace

absl::Status QuantizedMatMulShape(const Attrs& attrs, ShapeContext& c) {
  if (c.rank(1) < 2) return Unsupported("quantized weights must be matrices");
  Dim rows = 1;
  for (int axis = 0; axis + 1 < c.rank(0); ++axis) rows = rows * c.size(0, axis);
  VMEXE_RETURN_IF_ERROR(CheckParameters(attrs, rows, c));
  return MatMulShape({}, c);
}

absl::Status QuantizedConvShape(const Attrs& attrs, ShapeContext& c) {
  if (c.rank(0) > 5) return Unsupported("quantized windows have at most 3 axes");
  VMEXE_RETURN_IF_ERROR(CheckParameters(attrs, 1, c));
  return ConvShape(attrs, c);
}

absl::Status QuantizedDepthwiseConvShape(const Attrs& attrs, ShapeContext& c) {
  VMEXE_RETURN_IF_ERROR(CheckParameters(attrs, 1, c));
  return DepthwiseConvShape(attrs, c);
}

absl::Status QuantizedAddShape(const QuantizedAddAttrs& attrs, ShapeContext& c) {
  if (!IsByte(c.dtype(0))) return TypeError("the operands must be int8 or uint8");
  if (c.rank(0) != c.rank(1)) return ShapeMismatch("the operands differ in rank");
  VMEXE_RETURN_IF_ERROR(CheckRange(attrs.range, c.dtype(0)));
  const auto fits = [](const QuantizedAddAttrs::Rescaling& r) {
    return r.multiplier >= 0 && r.multiplier <= INT32_MAX && r.exponent >= -31 && r.exponent < 0;
  };
  if (!fits(attrs.b_rescaling) || !fits(attrs.rescaling) || attrs.b_shift < 0 ||
      attrs.b_shift > 21 || std::min(attrs.a.zero_point, attrs.b.zero_point) < INT8_MIN ||
      std::max(attrs.a.zero_point, attrs.b.zero_point) > UINT8_MAX) {
    return OutOfRange("a zero point or a rescaling is outside its range");
  }
  Dims out = c.shape(0);
  for (int axis = 0; axis < c.rank(0); ++axis)
    out[axis] = c.Unify(out[axis], c.size(1, axis), "the sizes of the operands");
  return c.SetOutput(0, out);
}

absl::Status DynamicQuantizeShape(const DynamicQuantizeAttrs& attrs, ShapeContext& c) {
  Dims parameters;
  if (attrs.per_row) {
    if (c.rank(0) == 0) return ShapeMismatch("a scalar has no rows");
    parameters = c.shape(0);
    parameters.back() = 1;
  }
  VMEXE_RETURN_IF_ERROR(c.SetOutput(1, parameters));
  VMEXE_RETURN_IF_ERROR(c.SetOutput(2, parameters));
  return c.SetOutput(0, c.shape(0));
}

}  // namespace vmexe
