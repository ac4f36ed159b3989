// Casts, quantization and bit packing.

#include <bit>
#include <cmath>
#include <limits>
#include <vector>

#include "base/narrow.h"
#include "compiler/frontends/onnx/operator_table.h"
#include "compiler/frontends/onnx/windows.h"

namespace vmexe {
namespace onnx {
namespace {

// float8_e8m0fnu is the exponent of a float32, so it is rounded in the bits.
Term ToPowerOfTwo(Term x, int round_mode, bool saturates) {
  constexpr int32_t kCarries[] = {0x7FFFFF, 0, 0x400000};  // Up, down, to nearest.
  const Term magnitude = saturates ? Min(Abs(x), 0x1p127) : Abs(x);
  const Term rounded =
      (magnitude.BitCast(DType::kInt32) + kCarries[round_mode]).BitCast(DType::kFloat32);
  const Term tiny = saturates ? magnitude <= 0x1p-127 : magnitude.Equals(0x1p-127);
  const Term valid = (magnitude >= 0x1p-127) & (magnitude <= 0x1p127);
  return tiny.Where(0, valid.Where(rounded, std::nan(""))).As(DType::kFloat8E8M0Fnu);
}

Term Convert(NodeContext& n, Term x, DType to) {
  const bool saturates = n.Flag("saturate", true);
  const int round_mode = n.Choice("round_mode", {"up", "down", "nearest"});
  if (!IsNarrow(to) || IsNarrowInteger(to) || x.dtype() == to) return x.As(to);
  const Term real = x.As(DType::kFloat32);
  if (to == DType::kFloat8E8M0Fnu) return ToPowerOfTwo(real, round_mode, saturates);
  return (saturates ? Clip(real, -LargestOf(to), LargestOf(to)) : real).As(to);
}

Values CastOperator(NodeContext& n) { return {Convert(n, n.Input(0), n.Type("to"))}; }

Values CastLike(NodeContext& n) { return {Convert(n, n.Input(0), n.Input(1).dtype())}; }

Values BitCast(NodeContext& n) {
  const DType from = n.Input(0).dtype();
  const DType to = n.Type("to");
  const auto bits = [](DType dtype) { return IsNarrow(dtype) ? BitsOf(dtype) : 8 * SizeOf(dtype); };
  if (bits(from) != bits(to))
    n.builder().Fail(TypeError(Name(from), " and ", Name(to), " differ in width"));
  return {n.Input(0).BitCast(to)};
}

// Spreads a scale or a zero point over `x`: whole, along an axis, or in blocks along it.
class Granularity {
 public:
  Granularity(NodeContext& n, Term x)
      : x_(x), axis_(n.Integer("axis", 1)), block_(n.Integer("block_size", 0)) {}

  Term Spread(Term parameter) const {
    if (block_ > 0) return parameter.Gather(axis_, x_.Size(axis_).Iota() / block_);
    const std::optional<Shape> shape = parameter->type.StaticShape();
    return shape && shape->count() == 1 ? parameter.Reshape({}) : parameter.Along(x_, axis_);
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
  const Term scaled = rounded(rounded(n.Input(0)) / granularity.Spread(rounded(n.Input(1))));
  const Term zero_point = n.OptionalInput(2) ? granularity.Spread(n.Input(2)) : n.OptionalInput(2);
  const DType to = n.Type("output_dtype", zero_point ? zero_point.dtype() : DType::kUint8);
  if (IsInteger(to) || IsNarrowInteger(to)) {
    n.Ignore("saturate");  // It concerns 8-bit floats only.
    return {RoundInto(scaled, zero_point, to)};
  }
  return {Convert(n, zero_point ? scaled + zero_point.As(scaled.dtype()) : scaled, to)};
}

Values DequantizeLinear(NodeContext& n) {
  const Granularity granularity(n, n.Input(0));
  const auto spread = [&](int index) {
    return granularity.Spread(n.Input(index).As(DType::kFloat32));
  };
  const Term x = n.Input(0).As(DType::kFloat32);
  return {((n.OptionalInput(2) ? x - spread(2) : x) * spread(1))
              .As(n.Type("output_dtype", n.Input(1).dtype()))};
}

Values DynamicQuantizeLinear(NodeContext& n) {
  const Term x = n.Input(0);
  const Term low = Min(x.Invoke(ops::kReduce, {}, {Reduction::kMin}), 0);
  const Term high = Max(x.Invoke(ops::kReduce, {}, {Reduction::kMax}), 0);
  const Term scale = high.Equals(low).Where(1, (high - low) / 255);
  const Term zero_point = RoundInto(-low / scale, n.With(nullptr), DType::kUint8);
  return {RoundInto(x / scale, zero_point, DType::kUint8), scale, zero_point};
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
  return {Centered(n.Input(0), PerRow(n.OptionalInput(2)))
              .MatMul(Centered(n.Input(1), n.OptionalInput(3)))};
}

// Of the QLinear operators, whose inputs 6 and 7 are the result's scale and zero point.
Term Requantize(NodeContext& n, Term sums, Term scale) {
  const Term scaled = sums.As(DType::kFloat32) * (scale / n.Input(6));
  const Term zero_point = n.Input(7);
  if (IsInteger(zero_point.dtype())) return RoundInto(scaled, zero_point, zero_point.dtype());
  return Convert(n, scaled + zero_point.As(DType::kFloat32), zero_point.dtype());
}

Values QLinearMatMul(NodeContext& n) {
  const Term sums =
      Centered(n.Input(0), PerRow(n.Input(2))).MatMul(Centered(n.Input(3), n.Input(5)));
  return {Requantize(n, sums, PerRow(n.Input(1)) * n.Input(4))};
}

Term ConvolveIntegers(NodeContext& n, int weights, int zero_point, int weight_zero_point,
                      Value* bias) {
  const Term w = n.Input(weights);
  const Term offset = n.OptionalInput(weight_zero_point);
  return Convolve(n, Centered(n.Input(0), n.OptionalInput(zero_point)),
                  Centered(w, offset ? offset.Along(w, 0) : offset), bias);
}

Values ConvInteger(NodeContext& n) { return {ConvolveIntegers(n, 1, 2, 3, nullptr)}; }

Values QLinearConv(NodeContext& n) {
  const Term sums = ConvolveIntegers(n, 3, 2, 5, n.OptionalInput(8));
  return {Requantize(n, sums, n.Input(1) * n.Input(4).Along(sums, 1))};
}

// Pack and Unpack regroup digits along the middle axis of [before, axis, after].
class DigitGroups {
 public:
  DigitGroups(ir::Builder& b, int64_t radix, int64_t length)
      : radix_(radix), length_(length), powers_(b, nullptr) {
    std::vector<int64_t> powers = {1};
    for (int64_t next = 0; radix >= 2 && std::ssize(powers) < length &&
                           !__builtin_mul_overflow(powers.back(), radix, &next);) {
      powers.push_back(next);
    }
    if (radix < 2 || std::ssize(powers) != length)
      b.Fail(InvalidFile(length, " digits of radix ", radix, " do not fit 63 bits"));
    powers_ = Term(b, List(b, powers)).Unsqueeze(-1);
    bits_ = std::bit_width(static_cast<uint64_t>(powers.back()) * radix - 1);
  }

  int64_t bits() const { return bits_; }
  Term Count(Term digits) const { return (digits + (length_ - 1)) / length_; }

  Term Join(Term digits) const {
    const Term groups = Count(digits.Size(1));
    const Term padded = digits.Pad(1, 0, groups * length_ - digits.Size(1));
    return (padded.Reshape({digits.Size(0), groups, length_, digits.Size(2)}) * powers_)
        .Sum(2)
        .Squeeze(2);
  }

  Term Split(Term numbers) const {
    return (numbers.Unsqueeze(2) / powers_ % radix_)
        .Reshape({numbers.Size(0), numbers.Size(1) * length_, numbers.Size(2)});
  }

 private:
  int64_t radix_;
  int64_t length_;
  int64_t bits_;
  Term powers_;
};

DigitGroups ReadCodes(NodeContext& n) {
  const int64_t bits = n.Integer("bits", 0);
  if (bits == 0) return {n.builder(), n.Integer("radix"), n.Integer("group_size")};
  return {n.builder(), bits >= 1 && bits <= 8 ? 1 << bits : 0, 1};
}

Values Pack(NodeContext& n) {
  const Term x = n.Input(0);
  const int64_t axis = n.Integer("axis", -1);
  const DType word = n.Type("output_type", DType::kUint8);
  const DigitGroups codes = ReadCodes(n);
  const Term bits =
      DigitGroups(n.builder(), 2, codes.bits()).Split(codes.Join(x.As(DType::kInt64).Around(axis)));
  const Term words = DigitGroups(n.builder(), 2, 8 * SizeOf(word)).Join(bits);
  return {words.As(word).Reshape({x.Sizes(0, axis), words.Size(1), x.SizesAfter(axis)})};
}

Values Unpack(NodeContext& n) {
  const Term x = n.Input(0);
  const Term count = n.Input(1);
  const int64_t axis = n.Integer("axis", -1);
  const DigitGroups codes = ReadCodes(n);
  const Term bits =
      DigitGroups(n.builder(), 2, 8 * SizeOf(x.dtype())).Split(x.As(DType::kInt64).Around(axis));
  const Term groups = DigitGroups(n.builder(), 2, codes.bits())
                          .Join(bits.Slice(1, 0, codes.Count(count) * codes.bits()));
  return {codes.Split(groups)
              .Slice(1, 0, count)
              .As(DType::kUint8)
              .Reshape({x.Sizes(0, axis), count, x.SizesAfter(axis)})};
}

constexpr OperatorEntry kOperators[] = {
    {"BitCast", BitCast, Halves::kKept},
    {"Cast", CastOperator, Halves::kKept, "Strings and complex numbers"},
    {"CastLike", CastLike, Halves::kKept, "Strings and complex numbers"},
    {"ConvInteger", ConvInteger},
    {"DequantizeLinear", DequantizeLinear, Halves::kKept},
    {"DynamicQuantizeLinear", DynamicQuantizeLinear},
    {"MatMulInteger", MatMulInteger},
    {"Pack", Pack},
    {"QLinearConv", QLinearConv},
    {"QLinearMatMul", QLinearMatMul},
    {"QuantizeLinear", QuantizeLinear, Halves::kKept},
    {"Unpack", Unpack},
};

}  // namespace

OperatorEntries ConversionOperators() { return kOperators; }

}  // namespace onnx
}  // namespace vmexe
