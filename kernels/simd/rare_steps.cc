#include "kernels/simd/rare_steps.h"

#include "kernels/scalar_math.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/rare_steps.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"
// The rest.
#include "hwy/contrib/math/math-inl.h"
#include "kernels/simd/steps-inl.h"

HWY_BEFORE_NAMESPACE();
namespace vmexe::HWY_NAMESPACE {
namespace {

using Mask = hn::Mask<Floats>;

// Replaces the lanes that lie outside the range of a vector function with the C library's results.
template <Fn kFn>
HWY_NOINLINE Vec Mend(Vec result, Mask is_right, Vec a, Vec b) {
  float lanes[4][kLanes];
  Whole::Store(result, lanes[0]);
  Whole::Store(hn::IfThenElseZero(is_right, Splat(1)), lanes[1]);
  Whole::Store(a, lanes[2]);
  Whole::Store(b, lanes[3]);
  for (int i = 0; i < kLanes; ++i) {
    if (lanes[1][i] == 0) lanes[0][i] = ApplyFunction<kFn>(lanes[2][i], lanes[3][i]);
  }
  return Whole::Load(lanes[0]);
}

// In doubles, because the exponent magnifies the error of the logarithm.
HWY_INLINE Vec PowerOfPositive(Vec base, Vec exponent) {
  constexpr hn::ScalableTag<double> kDoubles;
  constexpr hn::Rebind<float, decltype(kDoubles)> kFewer;
  float lanes[2][kLanes];
  Whole::Store(base, lanes[0]);
  Whole::Store(exponent, lanes[1]);
  const auto of = [&](int64_t i) VMEXE_SIMD_LAMBDA {
    const auto logarithm =
        hn::Log(kDoubles, hn::PromoteTo(kDoubles, hn::LoadU(kFewer, lanes[0] + i))) *
        hn::PromoteTo(kDoubles, hn::LoadU(kFewer, lanes[1] + i));
    return hn::DemoteTo(kFewer, hn::Exp(kDoubles, hn::Clamp(logarithm, hn::Set(kDoubles, -110.0),
                                                            hn::Set(kDoubles, 88.7228))));
  };
#if HWY_TARGET == HWY_SCALAR
  return of(0);
#else
  return hn::Combine(kFloats, of(kLanes / 2), of(0));
#endif
}

HWY_INLINE Mask IsWhole(Vec x) { return hn::Eq(hn::Round(x), x); }
HWY_INLINE Mask Within(Vec x, float bound) { return hn::Lt(hn::Abs(x), Splat(bound)); }

HWY_INLINE Vec Power(Vec a, Vec b, Mask& is_right) {
  const Vec zero = hn::Zero(kFloats);
  const Mask is_zero = hn::Eq(a, zero);
  const Vec magnitude = hn::IfThenZeroElse(is_zero, PowerOfPositive(hn::Abs(a), b));
  const Mask is_real = hn::Or(hn::Ge(a, zero), IsWhole(b));
  is_right = hn::And(hn::And(Within(a, kInfinity), Within(b, kInfinity)),
                     hn::And(Within(magnitude, 3.4e38f), is_real));
  is_right = hn::AndNot(hn::And(is_zero, hn::Le(b, zero)), is_right);
  const Mask is_odd = hn::AndNot(IsWhole(b * Splat(0.5f)), IsWhole(b));
  return hn::IfThenElse(is_odd, hn::CopySign(magnitude, a), magnitude);
}

template <Fn kFn>
HWY_INLINE Vec Apply(Vec a, Vec b, Mask& is_right) {
  // Beyond this, the reduction of the angle loses digits.
  constexpr float kMaxAngle = 39000;
  const auto within = [&](float bound) VMEXE_SIMD_LAMBDA {
    is_right = Within(a, bound);
    return a;
  };
  switch (kFn) {
    case Fn::kSin: return hn::Sin(kFloats, within(kMaxAngle));
    case Fn::kCos: return hn::Cos(kFloats, within(kMaxAngle));
    case Fn::kTan: return hn::Sin(kFloats, within(kMaxAngle)) / hn::Cos(kFloats, a);
    case Fn::kAsin: return hn::Asin(kFloats, within(1));
    case Fn::kAcos: return hn::Acos(kFloats, within(1));
    case Fn::kAtan: return hn::Atan(kFloats, within(kInfinity));
    case Fn::kSinh: return hn::Sinh(kFloats, within(88));
    case Fn::kCosh: return (Exp(within(88)) + Exp(hn::Neg(a))) * Splat(0.5f);
    case Fn::kAsinh: return hn::Asinh(kFloats, within(1e18f));
    case Fn::kAtanh: return hn::Atanh(kFloats, within(1));
    case Fn::kAcosh:
      is_right = hn::And(hn::Ge(a, Splat(1)), Within(a, 1e18f));
      return hn::Acosh(kFloats, a);
    default: return Power(a, b, is_right);
  }
}

template <Fn kFn>
struct Function {
  static Vec Of(Vec a, Vec b, Vec /*again*/) {
    Mask is_right;
    const Vec result = Apply<kFn>(a, b, is_right);
    return hn::AllTrue(kFloats, is_right) ? result : Mend<kFn>(result, is_right, a, b);
  }
};

StepFn FindStep(Fn fn) {
  using enum Fn;
  return FindAmong<Function, float, kSin, kCos, kTan, kAsin, kAcos, kAtan, kSinh, kCosh, kAsinh,
                   kAcosh, kAtanh, kPower>(fn);
}

}  // namespace
}  // namespace vmexe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vmexe {

HWY_EXPORT(FindStep);
StepFn RareFloatStep(Fn fn) { return HWY_DYNAMIC_DISPATCH(FindStep)(fn); }

}  // namespace vmexe
#endif
