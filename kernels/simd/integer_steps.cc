#include "kernels/simd/integer_steps.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/integer_steps.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"
#include "kernels/simd/scaling-inl.h"
#include "kernels/simd/steps-inl.h"

HWY_BEFORE_NAMESPACE();
namespace vmexe::HWY_NAMESPACE {
namespace {

template <Fn kFn>
struct Function {
  static HWY_INLINE Ints Of(Ints a, Ints b, Ints c) {
    switch (kFn) {
      case Fn::kAdd: return a + b;
      case Fn::kSubtract: return a - b;
      case Fn::kMultiply: return a * b;
      case Fn::kMultiplyAdd: return a * b + c;
      case Fn::kMin: return hn::Min(a, b);
      case Fn::kMax: return hn::Max(a, b);
      case Fn::kClip: return hn::Min(hn::Max(a, b), c);
      case Fn::kBitXor: return hn::Xor(a, b);
      case Fn::kRescale: return Rescaler(b, c)(a);
      default: return a;
    }
  }
};

struct ToFloat {
  static HWY_INLINE Vec Of(Ints x, Ints /*same*/, Ints /*again*/) {
    return hn::ConvertTo(kFloats, x);
  }
};

struct Dequantizing {
  static HWY_INLINE Vec Of(Ints x, Vec scale, Vec zero_point) {
    return (hn::ConvertTo(kFloats, x) - zero_point) * scale;
  }
};

template <typename Byte>
struct Quantizing {
  static HWY_INLINE Ints Of(Vec x, Vec scale, Vec zero_point) {
    return Quantize<Byte>(x, scale, zero_point);
  }
};

template <Fn kFn>
struct Comparing {
  template <typename V>
  static HWY_INLINE Ints Of(V a, V b, V /*again*/) {
    const auto less = hn::Lt(a, b);
    const auto equal = hn::Eq(a, b);
    const auto holds = kFn == Fn::kLess ? less : kFn == Fn::kEqual ? equal : hn::Or(less, equal);
    return hn::IfThenElseZero(hn::RebindMask(kInts, holds), SplatInt(1));
  }
};

struct Choosing {
  static HWY_INLINE Vec Of(Ints condition, Vec a, Vec b) {
    return hn::IfThenElse(hn::RebindMask(kFloats, hn::Eq(condition, hn::Zero(kInts))), b, a);
  }
};

template <typename T>
StepFn FindComparison(Fn fn) {
  if (fn == Fn::kEqual) return &RunStep<Comparing<Fn::kEqual>, 2, uint8_t, T, T>;
  if (fn == Fn::kLess) return &RunStep<Comparing<Fn::kLess>, 2, uint8_t, T, T>;
  return &RunStep<Comparing<Fn::kLessEqual>, 2, uint8_t, T, T>;
}

template <typename From>
StepFn FindConversion(const Chain::Step& step) {
  if (step.fn == Fn::kDequantize) return &RunStep<Dequantizing, 3, float, From, float>;
  if (step.fn != Fn::kCast) return nullptr;
  if (step.cast_to == DType::kFloat32) return &RunStep<ToFloat, 1, float, From, From>;
  if (step.cast_to == DType::kInt32) return &RunStep<Function<Fn::kCast>, 1, int32_t, From, From>;
  return IsByte(step.cast_to) ? &RunStep<Function<Fn::kCast>, 1, uint8_t, From, From> : nullptr;
}

StepFn FindStep(const Chain::Step& step, DType dtype) {
  using enum Fn;
  if (step.fn == kQuantize) {
    return step.cast_to == DType::kInt8 ? &RunStep<Quantizing<int8_t>, 3, int8_t, float, float>
                                        : &RunStep<Quantizing<uint8_t>, 3, uint8_t, float, float>;
  }
  if (step.fn == kWhere && dtype == DType::kFloat32)
    return &RunStep<Choosing, 3, float, uint8_t, float>;
  if (step.fn == kEqual || step.fn == kLess || step.fn == kLessEqual) {
    if (dtype == DType::kFloat32) return FindComparison<float>(step.fn);
    return dtype == DType::kInt32 ? FindComparison<int32_t>(step.fn) : nullptr;
  }
  if (dtype == DType::kInt8) return FindConversion<int8_t>(step);
  if (dtype == DType::kUint8) return FindConversion<uint8_t>(step);
  if (dtype != DType::kInt32) return nullptr;
  return step.fn == kCast ? FindConversion<int32_t>(step)
                          : FindAmong<Function, int32_t, kAdd, kSubtract, kMultiply, kMultiplyAdd,
                                      kMin, kMax, kClip, kBitXor, kRescale>(step.fn);
}

}  // namespace
}  // namespace vmexe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vmexe {

HWY_EXPORT(FindStep);
StepFn IntegerStep(const Chain::Step& step, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(FindStep)(step, dtype);
}

}  // namespace vmexe
#endif
