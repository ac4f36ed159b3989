#include "kernels/simd/float_steps.h"

#include "kernels/simd/rare_steps.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/float_steps.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"
#include "kernels/simd/steps-inl.h"

HWY_BEFORE_NAMESPACE();
namespace vmexe::HWY_NAMESPACE {
namespace {

template <Fn kFn>
HWY_INLINE Vec Apply(Vec a, Vec b, Vec c) {
  const Vec zero = hn::Zero(kFloats);
  const Vec one = Splat(1.0f);
  switch (kFn) {
    case Fn::kNegate: return hn::Neg(a);
    case Fn::kAbs: return hn::Abs(a);
    case Fn::kRelu: return AtLeast(a, zero);
    case Fn::kReciprocal: return one / a;
    case Fn::kSqrt: return hn::Sqrt(a);
    case Fn::kExp: return Exp(a);
    case Fn::kExpm1: return Expm1(a);
    case Fn::kLog: return Log(a);
    case Fn::kLog1p: return Log1p(a);
    case Fn::kSoftplus: return AtLeast(a, zero) + Log1p(Exp(hn::Neg(hn::Abs(a))));
    case Fn::kTanh: return Tanh(a);
    case Fn::kErf: return Erf(a);
    case Fn::kSigmoid: return Sigmoid(a);
    case Fn::kHardSwish: return HardSwish(a);
    case Fn::kGelu: return Gelu(a);
    case Fn::kGeluTanh:
      return a * Splat(0.5f) * (one + Tanh(a * Polynomial(a * a, 0.797884561f, 0.0356774081f)));
    case Fn::kFloor: return hn::Floor(a);
    case Fn::kCeil: return hn::Ceil(a);
    case Fn::kRound: return hn::Round(a);
    case Fn::kRoundAway: return hn::Trunc(a + hn::CopySign(Splat(0x1.fffffep-2f), a));
    case Fn::kAdd: return a + b;
    case Fn::kSubtract: return a - b;
    case Fn::kMultiply: return a * b;
    case Fn::kDivide: return a / b;
    case Fn::kMin: return Smaller(a, b);
    case Fn::kMax: return Larger(a, b);
    case Fn::kLeakyRelu: return hn::IfThenElse(hn::Lt(a, zero), a * b, a);
    case Fn::kClip: return Clip(a, b, c);
    default: return hn::MulAdd(a, b, c);
  }
}

template <Fn kFn>
struct Function {
  static HWY_INLINE Vec Of(Vec a, Vec b, Vec c) { return Apply<kFn>(a, b, c); }
};

StepFn FindStep(Fn fn) {
  using enum Fn;
  return FindAmong<Function, float, kNegate, kAbs, kRelu, kReciprocal, kSqrt, kExp, kExpm1, kLog,
                   kLog1p, kSoftplus, kTanh, kErf, kSigmoid, kHardSwish, kGelu, kGeluTanh, kFloor,
                   kCeil, kRound, kRoundAway, kAdd, kSubtract, kMultiply, kDivide, kMin, kMax,
                   kLeakyRelu, kClip, kMultiplyAdd>(fn);
}

}  // namespace
}  // namespace vmexe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vmexe {

HWY_EXPORT(FindStep);
StepFn FloatStep(Fn fn) {
  const StepFn usual = HWY_DYNAMIC_DISPATCH(FindStep)(fn);
  return usual != nullptr ? usual : RareFloatStep(fn);
}

}  // namespace vmexe
#endif
