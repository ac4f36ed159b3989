// Chains of elementwise functions: the program of the `elementwise` operator,
// and the epilogue of those that can fuse one.
#ifndef VMEXE_SHAPE_FUNCS_CHAIN_H_
#define VMEXE_SHAPE_FUNCS_CHAIN_H_

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "base/dtype.h"
#include "base/status.h"

namespace vmexe {

// In the order of the names in chain.cc.
enum class Fn : uint8_t {
  // Of one number.
  kNegate,
  kAbs,
  kSign,
  kRelu,
  // Of one float.
  kReciprocal,
  kSqrt,
  kExp,
  kExpm1,
  kLog,
  kLog1p,
  kSin,
  kCos,
  kTan,
  kAsin,
  kAcos,
  kAtan,
  kSinh,
  kCosh,
  kAsinh,
  kAcosh,
  kAtanh,
  kTanh,
  kErf,
  kSigmoid,
  kSoftplus,
  kHardSwish,
  kGelu,
  kGeluTanh,
  kFloor,
  kCeil,
  kRound,      // Ties go to the even neighbour.
  kRoundAway,  // Ties go away from zero.
  kIsNan,
  // Of two numbers.
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,     // Integers truncate, and give 0 for a divisor of 0.
  kRemainder,  // Takes the sign of the dividend.
  kModulo,     // Takes the sign of the divisor.
  kPower,
  kMin,
  kMax,
  kLeakyRelu,  // (x, slope)
  kEqual,
  kLess,
  kLessEqual,
  // Of two integers. A shift by less than 0, or by the width or more, leaves only the sign.
  kBitAnd,
  kBitOr,
  kBitXor,
  kShiftLeft,
  kShiftRight,
  // Of three numbers.
  kClip,         // (x, low, high)
  kMultiplyAdd,  // a * b + c
  // Of three int32s: x * multiplier * 2^(exponent - 31), rounded twice as TFLite does.
  kRescale,
  // Of (x, scale, zero point), where the last two are float32.
  kDequantize,  // (x - zero point) * scale, of an 8-bit integer.
  // Of bools.
  kNot,
  kAnd,
  kOr,
  kXor,
  // Of any type.
  kWhere,     // (condition, a, b)
  kQuantize,  // The inverse of kDequantize, which rounds as kRound does and saturates.
  kBitCast,   // To a type of the same size.
  kCast,      // Narrow types, to and from float32 only.
};
inline constexpr int kNumFns = static_cast<int>(Fn::kCast) + 1;
inline constexpr int kMaxArity = 3;

const char* Name(Fn fn);

constexpr bool IsCast(Fn fn) { return fn >= Fn::kBitCast; }
constexpr bool NamesItsType(Fn fn) { return fn >= Fn::kQuantize; }
constexpr bool IsQuantization(Fn fn) { return fn == Fn::kQuantize || fn == Fn::kDequantize; }
constexpr int Arity(Fn fn) {
  if ((fn >= Fn::kClip && fn <= Fn::kDequantize) || fn == Fn::kWhere || fn == Fn::kQuantize)
    return 3;
  return fn <= Fn::kIsNan || fn == Fn::kNot || IsCast(fn) ? 1 : 2;
}
constexpr bool TakesOnlyFloats(Fn fn) { return fn >= Fn::kReciprocal && fn <= Fn::kIsNan; }
constexpr bool TakesOnlyIntegers(Fn fn) { return fn >= Fn::kBitAnd && fn <= Fn::kShiftRight; }
constexpr bool TakesOnlyBools(Fn fn) { return fn >= Fn::kNot && fn <= Fn::kXor; }
constexpr bool IsPredicate(Fn fn) {
  return fn == Fn::kIsNan || (fn >= Fn::kEqual && fn <= Fn::kLessEqual);
}

// Each step applies a function to the chain's operands or to earlier steps. The
// last step is the result. As text, with operands $i and steps %i:
//
//     add $0 $1; relu %0; cast:int32 %1
class Chain {
 public:
  static constexpr int kMaxOperands = 16;
  static constexpr int kMaxSteps = 24;

  // An operand's index, or kMaxOperands plus a step's.
  using Ref = uint8_t;
  static constexpr int kMaxRefs = kMaxOperands + kMaxSteps;
  static constexpr Ref StepRef(size_t step) { return static_cast<Ref>(kMaxOperands + step); }

  struct Step {
    // The argument whose type selects the function's implementation.
    Ref typed_argument() const { return arguments[fn == Fn::kWhere ? 1 : 0]; }
    DType ResultType(DType argument_type) const {
      if (NamesItsType(fn)) return cast_to;
      if (fn == Fn::kDequantize) return DType::kFloat32;
      return IsPredicate(fn) ? DType::kBool : argument_type;
    }

    Fn fn;
    std::array<Ref, kMaxArity> arguments = {0, 1, 2};
    DType cast_to = DType::kFloat32;
  };

  Chain() = default;
  // `steps` must be within the limits above and refer only backwards.
  explicit Chain(std::vector<Step> steps);
  static absl::StatusOr<Chain> Parse(absl::string_view text);
  std::string ToString() const;

  bool empty() const { return steps_.empty(); }
  const std::vector<Step>& steps() const { return steps_; }

  // Checks every step against the operands' types.
  absl::StatusOr<DType> ResultType(absl::Span<const DType> operands) const;

  // Steps whose results are not needed at the same time share a temporary.
  int num_temporaries() const { return num_temporaries_; }
  int temporary(int step) const { return temporaries_[step]; }

 private:
  std::vector<Step> steps_;
  std::array<uint8_t, kMaxSteps> temporaries_ = {};
  int num_temporaries_ = 0;
};

}  // namespace vmexe

#endif  // VMEXE_SHAPE_FUNCS_CHAIN_H_
