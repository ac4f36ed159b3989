// Shape rules of the operators on 8-bit integers.
#ifndef VMEXE_SHAPE_FUNCS_QUANTIZED_H_
#define VMEXE_SHAPE_FUNCS_QUANTIZED_H_

#include <cstdint>

#include "shape_funcs/window.h"

namespace vmexe {

// A rounded result gets the zero point added, and is then clamped to [low, high].
struct ByteRange {
  static ByteRange Whole(DType dtype, int64_t zero_point) {
    return {zero_point, RangeOf(dtype).min, RangeOf(dtype).max};
  }

  int64_t zero_point = 0;
  int64_t low = 0;
  int64_t high = 0;

  void Visit(AttributeVisitor& v) {
    v.Field("zero_point", zero_point);
    v.Field("low", low);
    v.Field("high", high);
  }
};

// quantized_matmul, quantized_conv and quantized_depthwise_conv are their namesakes on
//
//     x - zero points    one, or in a matmul one for each row of x, as [..., 1]
//     weights - theirs   one, or like all the operands that follow one for each column
//
// with int32 sums, which wrap around only as int32 does. The result is
//
//     int32    the sums
//     float32  sums * scales + shifts
//     8-bit    that, rounded to even, or else rescale(sums, multipliers, exponents), in `range`
struct QuantizedAttrs : ConvAttrs {
  enum Operand {
    kZeroPoints = kOperandsWithBias,
    kWeightZeroPoints,
    kScales,
    kShifts,
    kMultipliers,
    kExponents,
    kNumOperands
  };
  enum class Result : uint8_t { kInt32, kFloat32, kInt8, kUint8 };

  DType result_type() const {
    constexpr DType kTypes[] = {DType::kInt32, DType::kFloat32, DType::kInt8, DType::kUint8};
    return kTypes[static_cast<int>(result)];
  }
  void SetByteResult(DType dtype, const ByteRange& bounds) {
    result = dtype == DType::kInt8 ? Result::kInt8 : Result::kUint8;
    range = bounds;
  }

  Result result = Result::kInt32;
  ByteRange range;

  void Visit(AttributeVisitor& v) {
    v.Choice("result", result, {"int32", "float32", "int8", "uint8"});
    range.Visit(v);
    ConvAttrs::Visit(v);
  }
};
absl::Status QuantizedMatMulShape(const QuantizedAttrs& attrs, ShapeContext& c);
absl::Status QuantizedConvShape(const QuantizedAttrs& attrs, ShapeContext& c);
absl::Status QuantizedDepthwiseConvShape(const QuantizedAttrs& attrs, ShapeContext& c);

// quantized_add(a, b), of one shape and type. With each less its zero point, the result is
//
//     a * a.scale + b * b.scale, rounded to even, or else in fixed point
//     rescale(a * 2^19 + rescale(b * 2^b_shift, b_rescaling), rescaling)
//
// in `range`.
struct QuantizedAddAttrs {
  struct Rescaling {
    int64_t multiplier = 0;
    int64_t exponent = -1;  // In [-31, -1].

    void Visit(AttributeVisitor& v) {
      v.Field("multiplier", multiplier);
      v.Field("exponent", exponent);
    }
  };
  struct Operand {
    int64_t zero_point = 0;
    float scale = 0;

    void Visit(AttributeVisitor& v) {
      v.Field("zero_point", zero_point);
      v.Field("scale", scale);
    }
  };
  static constexpr int kShiftOfA = 19;

  Operand a;
  Operand b;
  bool fixed_point = false;
  int64_t b_shift = 0;
  Rescaling b_rescaling;
  Rescaling rescaling;
  ByteRange range;

  void Visit(AttributeVisitor& v) {
    v.Group("a", a);
    v.Group("b", b);
    v.Field("fixed_point", fixed_point);
    v.Field("b_shift", b_shift);
    v.Group("b_rescaling", b_rescaling);
    v.Group("rescaling", rescaling);
    range.Visit(v);
  }
};
absl::Status QuantizedAddShape(const QuantizedAddAttrs& attrs, ShapeContext& c);

// dynamic_quantize(x): x as uint8, with the scale and zero point that span its values and 0.
struct DynamicQuantizeAttrs {
  bool per_row = false;  // Then the last two results are [..., 1], and otherwise scalars.

  void Visit(AttributeVisitor& v) { v.Field("per_row", per_row); }
};
absl::Status DynamicQuantizeShape(const DynamicQuantizeAttrs& attrs, ShapeContext& c);

}  // namespace vmexe

#endif  // VMEXE_SHAPE_FUNCS_QUANTIZED_H_
