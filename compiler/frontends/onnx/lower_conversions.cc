// Casts and bit packing.

#include <bit>
#include <cmath>
#include <limits>
#include <vector>

#include "base/narrow.h"
#include "compiler/frontends/onnx/operator_table.h"
#include "compiler/frontends/onnx/quantized.h"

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
    {"Pack", Pack},
    {"Unpack", Unpack},
};

}  // namespace

Term Convert(NodeContext& n, Term x, DType to) {
  const bool saturates = n.Flag("saturate", true);
  const int round_mode = n.Choice("round_mode", {"up", "down", "nearest"});
  if (!IsNarrow(to) || IsNarrowInteger(to) || x.dtype() == to) return x.As(to);
  const Term real = x.As(DType::kFloat32);
  if (to == DType::kFloat8E8M0Fnu) return ToPowerOfTwo(real, round_mode, saturates);
  return (saturates ? Clip(real, -LargestOf(to), LargestOf(to)) : real).As(to);
}

OperatorEntries ConversionOperators() { return kOperators; }

}  // namespace onnx
}  // namespace vmexe
