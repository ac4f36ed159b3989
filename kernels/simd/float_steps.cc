#include "kernels/simd/float_steps.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/float_steps.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"
#include "kernels/simd/vector-inl.h"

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

// Reads a row, or repeats its one element, without a branch on which.
class RowReader {
 public:
  explicit HWY_INLINE RowReader(float* repeated) : repeated_(repeated) {}

  HWY_INLINE void Start(const Strip& strip, int64_t row) {
    data_ = strip.row<const float>(row);
    index_mask_ = -1;
    if (strip.repeats) {
      Whole::Store(Splat(*data_), repeated_);
      data_ = repeated_;
      index_mask_ = 0;
    }
  }
  HWY_INLINE const float* at(int64_t column) const { return data_ + (column & index_mask_); }

 private:
  float* repeated_;
  const float* data_ = nullptr;
  int64_t index_mask_ = 0;
};

template <Fn kFn>
void RunStep(const Strip* arguments, const Strip& out_strip, int64_t rows, int64_t columns) {
  constexpr int kArity = Arity(kFn);
  // Copies, because the stores below could alias the originals.
  const Strip strips[] = {arguments[0], arguments[kArity > 1 ? 1 : 0], arguments[kArity - 1]};
  const Strip out = out_strip;
  HWY_ALIGN float repeated[kMaxArity][kLanes];
  RowReader a(repeated[0]);
  RowReader b(repeated[1]);
  RowReader c(repeated[2]);
  for (int64_t row = 0; row < rows; ++row) {
    a.Start(strips[0], row);
    if constexpr (kArity > 1) b.Start(strips[1], row);
    if constexpr (kArity > 2) c.Start(strips[2], row);
    float* to = out.row<float>(row);
    ForEachVector(columns, [&](int64_t i, auto access) VMEXE_SIMD_LAMBDA {
      const Vec x = access.Load(a.at(i));
      access.Store(Apply<kFn>(x, kArity > 1 ? access.Load(b.at(i)) : x,
                              kArity > 2 ? access.Load(c.at(i)) : x),
                   to + i);
    });
  }
}

template <Fn... kVectorized>
StepFn FindAmong(Fn fn) {
  static constexpr std::array<StepFn, kNumFns> kTable = [] {
    std::array<StepFn, kNumFns> table = {};
    ((table[static_cast<int>(kVectorized)] = &RunStep<kVectorized>), ...);
    return table;
  }();
  return kTable[static_cast<int>(fn)];
}

StepFn FindStep(Fn fn) {
  using enum Fn;
  return FindAmong<kNegate, kAbs, kRelu, kReciprocal, kSqrt, kExp, kExpm1, kLog, kLog1p, kSoftplus,
                   kTanh, kErf, kSigmoid, kHardSwish, kGelu, kGeluTanh, kFloor, kCeil, kAdd,
                   kSubtract, kMultiply, kDivide, kMin, kMax, kLeakyRelu, kClip, kMultiplyAdd>(fn);
}

}  // namespace
}  // namespace vmexe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vmexe {

HWY_EXPORT(FindStep);
StepFn FloatStep(Fn fn) { return HWY_DYNAMIC_DISPATCH(FindStep)(fn); }

}  // namespace vmexe
#endif
