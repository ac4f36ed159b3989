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

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2

template <typename From, typename To>
HWY_INLINE void ConvertVector(const From* from, To* to) {
  const auto given = hn::LoadU(hn::Rebind<From, Floats>(), from);
  constexpr hn::Rebind<To, Floats> kResults;
  if constexpr (std::is_same_v<To, float>) {
    hn::StoreU(hn::PromoteTo(kResults, given), kResults, to);
  } else {
    hn::StoreU(hn::DemoteTo(kResults, given), kResults, to);
  }
}

template <typename From, typename To>
void ConvertRows(const Strip* arguments, const Strip& out, int64_t rows, int64_t columns) {
  const bool repeats = arguments[0].repeats;
  for (int64_t row = 0; row < rows; ++row) {
    const From* from = arguments[0].row<const From>(row);
    To* to = out.row<To>(row);
    int64_t done = 0;
    for (; !repeats && done + kLanes <= columns; done += kLanes)
      ConvertVector(from + done, to + done);
    if (done == columns) continue;
    From rest[kLanes] = {};
    To converted[kLanes];
    std::copy_n(from + done, repeats ? 1 : columns - done, rest);
    ConvertVector(rest, converted);
    repeats ? std::fill_n(to, columns, converted[0])
            : std::copy_n(converted, columns - done, to + done);
  }
}

StepFn FindFloat16Step(bool widens) {
  return widens ? &ConvertRows<hwy::float16_t, float> : &ConvertRows<float, hwy::float16_t>;
}

#else

StepFn FindFloat16Step(bool /*widens*/) { return nullptr; }

#endif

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

HWY_EXPORT(FindFloat16Step);
StepFn Float16Step(const Chain::Step& step, DType dtype) {
  if (step.fn != Fn::kCast) return nullptr;
  const bool widens = dtype == DType::kFloat16 && step.cast_to == DType::kFloat32;
  const bool narrows = dtype == DType::kFloat32 && step.cast_to == DType::kFloat16;
  return widens || narrows ? HWY_DYNAMIC_DISPATCH(FindFloat16Step)(widens) : nullptr;
}

}  // namespace vmexe
#endif
