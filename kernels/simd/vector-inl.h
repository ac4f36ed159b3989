// Float vectors and their functions, compiled once for each SIMD target.
//
// Highway's include guard toggles with the target.
#if defined(VMEXE_KERNELS_SIMD_VECTOR_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VMEXE_KERNELS_SIMD_VECTOR_INL_H_
#undef VMEXE_KERNELS_SIMD_VECTOR_INL_H_
#else
#define VMEXE_KERNELS_SIMD_VECTOR_INL_H_
#endif

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>

#include "hwy/highway.h"
#include "shape_funcs/activation.h"

HWY_BEFORE_NAMESPACE();
namespace vmexe::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Vec = hn::Vec<Floats>;
inline constexpr Floats kFloats;
inline constexpr hn::RebindToSigned<Floats> kInts;
inline constexpr int64_t kLanes = hn::MaxLanes(kFloats);
inline constexpr int kRegisters = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 32 : 16;
inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

HWY_INLINE Vec Splat(float value) { return hn::Set(kFloats, value); }

#if HWY_TARGET != HWY_SCALAR
HWY_INLINE Vec SplatPair(const float* pair) {
  double bits;
  std::memcpy(&bits, pair, sizeof(bits));
  return hn::BitCast(kFloats, hn::Set(hn::Repartition<double, Floats>(), bits));
}
#endif

// Keeps a value that is used several times in a register. GCC would rather load it
// again for each use, and loads are what narrow kernels run out of.
HWY_INLINE Vec Pinned(Vec value) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2 && HWY_COMPILER_GCC_ACTUAL
  asm("" : "+v"(value.raw));
#endif
  return value;
}

// Accesses whole vectors. Loops are written once, for this and for Partial.
struct Whole {
  static HWY_INLINE Vec Load(const float* from) { return hn::LoadU(kFloats, from); }
  static HWY_INLINE void Store(Vec value, float* to) { hn::StoreU(value, kFloats, to); }
  static HWY_INLINE Vec Or(Vec value, Vec /*filler*/) { return value; }
};

// For targets without masks. Inlined into every tile, they would be much of the library.
inline HWY_NOINLINE Vec LoadFirst(const float* from, int64_t count) {
  float lanes[kLanes] = {};
  std::copy_n(from, count, lanes);
  return Whole::Load(lanes);
}
inline HWY_NOINLINE void StoreFirst(Vec value, int64_t count, float* to) {
  float lanes[kLanes];
  Whole::Store(value, lanes);
  std::copy_n(lanes, count, to);
}

// Accesses the first lanes of a vector, and no memory beyond them.
class Partial {
 public:
  explicit HWY_INLINE Partial(int64_t count) : mask_(hn::FirstN(kFloats, count)), count_(count) {}

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  HWY_INLINE Vec Load(const float* from) const { return hn::MaskedLoad(mask_, kFloats, from); }
  HWY_INLINE void Store(Vec value, float* to) const {
    // AVX2's masked store is microcode on AMD.
    if (HWY_TARGET == HWY_AVX2 && count_ == kLanes) return Whole::Store(value, to);
    hn::BlendedStore(value, mask_, kFloats, to);
  }
#else
  HWY_INLINE Vec Load(const float* from) const {
    return count_ == kLanes ? Whole::Load(from) : LoadFirst(from, count_);
  }
  HWY_INLINE void Store(Vec value, float* to) const {
    count_ == kLanes ? Whole::Store(value, to) : StoreFirst(value, count_, to);
  }
#endif

  // Replaces the unused lanes.
  HWY_INLINE Vec Or(Vec value, Vec filler) const { return hn::IfThenElse(mask_, value, filler); }

  HWY_INLINE hn::Mask<Floats> mask() const { return mask_; }
  int64_t count() const { return count_; }

 private:
  hn::Mask<Floats> mask_;
  int64_t count_;
};

// Calls body(offset, access) for each vector of `count` floats.
template <typename Body>
HWY_INLINE void ForEachVector(int64_t count, const Body& body) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) body(i, Whole());
  if (i < count) body(i, Partial(count - i));
}

// Marks the lambdas given to ForEachVector.
#undef VMEXE_SIMD_LAMBDA
#define VMEXE_SIMD_LAMBDA HWY_ATTR __attribute__((always_inline))

// Calls body.operator()<i>() for each i below kCount.
template <int kCount, typename Body>
HWY_INLINE void Unrolled(const Body& body) {
  if constexpr (kCount > 0) {
    Unrolled<kCount - 1>(body);
    body.template operator()<kCount - 1>();
  }
}

// Hides how an address came about. Otherwise the compiler keeps an offset for each
// step of an unrolled walk, and spills them.
template <typename T>
HWY_INLINE T* Opaque(T* address) {
  asm("" : "+r"(address));
  return address;
}

HWY_INLINE float SumOf(Vec value) { return hn::GetLane(hn::SumOfLanes(kFloats, value)); }
HWY_INLINE float MaxOf(Vec value) { return hn::GetLane(hn::MaxOfLanes(kFloats, value)); }

// Bounds that let a NaN in `x` through. x86's instructions return their second
// operand when they meet one.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
HWY_INLINE Vec AtLeast(Vec x, Vec low) { return hn::Max(low, x); }
HWY_INLINE Vec AtMost(Vec x, Vec high) { return hn::Min(high, x); }
#else
HWY_INLINE Vec AtLeast(Vec x, Vec low) { return hn::IfThenElse(hn::Lt(x, low), low, x); }
HWY_INLINE Vec AtMost(Vec x, Vec high) { return hn::IfThenElse(hn::Gt(x, high), high, x); }
#endif
HWY_INLINE Vec Clip(Vec x, Vec low, Vec high) { return AtMost(AtLeast(x, low), high); }

// NaN if either is.
HWY_INLINE Vec Larger(Vec a, Vec b) { return hn::IfThenElse(hn::IsNaN(b), b, AtLeast(a, b)); }
HWY_INLINE Vec Smaller(Vec a, Vec b) { return hn::IfThenElse(hn::IsNaN(b), b, AtMost(a, b)); }

HWY_INLINE Vec HardSwish(Vec x) {
  return x * Clip(hn::MulAdd(x, Splat(1.0f / 6), Splat(0.5f)), hn::Zero(kFloats), Splat(1.0f));
}

template <int kCount>
HWY_INLINE void Activate(const Activation& activation, Vec* values) {
  if (activation.kind == Activation::Kind::kNone) return;
  if (activation.kind == Activation::Kind::kHardSwish) {
    return Unrolled<kCount>([&]<int kIndex>()
                                VMEXE_SIMD_LAMBDA { values[kIndex] = HardSwish(values[kIndex]); });
  }
  const Vec low = Splat(activation.low);
  Unrolled<kCount>([&]<int kIndex>()
                       VMEXE_SIMD_LAMBDA { values[kIndex] = AtLeast(values[kIndex], low); });
  if (activation.high == kInfinity) return;
  const Vec high = Splat(activation.high);
  Unrolled<kCount>([&]<int kIndex>()
                       VMEXE_SIMD_LAMBDA { values[kIndex] = AtMost(values[kIndex], high); });
}

// Coefficients come lowest power first.
template <typename... Rest>
HWY_INLINE Vec Polynomial(Vec x, float constant, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return Splat(constant);
  } else {
    return hn::MulAdd(Polynomial(x, rest...), x, Splat(constant));
  }
}

// The polynomials below are minimax fits. The functions are within 4e-7 of the
// true value, relatively.

// exp(x) = 2^n exp(r), with |r| <= ln(2) / 2. Without kExtremes, which cost time, a result may be 0
// below 2^-126 and infinite above 2^127.
template <bool kExtremes = true>
HWY_INLINE Vec Exp(Vec x) {
  x = Clip(x, Splat(kExtremes ? -104.0f : -88.0f), Splat(89.0f));
  const Vec rounder = Splat(0x1.8p23f + 127);  // Adding it leaves an exponent in the low bits.
  const Vec shifted = hn::MulAdd(x, Splat(1.44269504f), rounder);
  const Vec n = shifted - rounder;
  const Vec r = hn::MulAdd(n, Splat(2.12194440e-4f), hn::MulAdd(n, Splat(-0.693359375f), x));
  const Vec series = Polynomial(r, 1.0f, 1.0f, 0.499999934f, 0.166665205f, 0.0416683899f,
                                0.00836873829f, 0.00138145677f);
  const auto power = [](auto exponent) VMEXE_SIMD_LAMBDA {
    return hn::BitCast(kFloats, hn::ShiftLeft<23>(exponent));
  };
  if (!kExtremes) return series * power(hn::BitCast(kInts, shifted));
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return Vec{_mm512_maskz_scalef_ps(0xFFFF, series.raw, n.raw)};
#else
  // 2^n comes in two halves, since it may itself overflow or be subnormal.
  const auto both = hn::BitCast(kInts, shifted) + hn::Set(kInts, 127);
  const auto half = hn::ShiftRight<1>(both);
  return series * power(half) * power(both - half);
#endif
}

// 2^x, for x up to 0. It is 0 where it would be subnormal.
HWY_INLINE Vec Exp2OfNonPositive(Vec x) {
  x = AtLeast(x, Splat(-127.0f));
  const Vec rounder = Splat(0x1.8p23f + 127);
  const Vec shifted = x + rounder;
  return Polynomial(x - (shifted - rounder), 1.0f, 0.693146978f, 0.240222419f, 0.0555073379f,
                    0.00967152217f, 0.00132647436f) *
         hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(kInts, shifted)));
}

HWY_INLINE Vec Expm1(Vec x) {
  const Vec near = x * Polynomial(x, 1.0f, 1.0f / 2, 1.0f / 6, 1.0f / 24, 1.0f / 120, 1.0f / 720,
                                  1.0f / 5040, 1.0f / 40320);
  return hn::IfThenElse(hn::Lt(hn::Abs(x), Splat(0.5f)), near, Exp(x) - Splat(1.0f));
}

// log(x) = n ln(2) + 2 atanh(z), with z = (m - 1) / (m + 1) and m near 1.
HWY_INLINE Vec Log(Vec x) {
  const auto subnormal = hn::Lt(x, Splat(std::numeric_limits<float>::min()));
  const auto bits = hn::BitCast(kInts, hn::Abs(hn::IfThenElse(subnormal, x * Splat(0x1p23f), x)));
  const auto exponent = hn::ShiftRight<23>(bits - hn::BitCast(kInts, Splat(0.70710678f)));
  const Vec m = hn::BitCast(kFloats, bits - hn::ShiftLeft<23>(exponent));
  const Vec n = hn::ConvertTo(kFloats, exponent) - hn::IfThenElseZero(subnormal, Splat(23.0f));
  const Vec z = (m - Splat(1.0f)) / (m + Splat(1.0f));
  Vec result = hn::MulAdd(n, Splat(0.693147181f),
                          z * Polynomial(z * z, 2.0f, 2.0f / 3, 2.0f / 5, 2.0f / 7, 2.0f / 9));
  result = hn::IfThenElse(hn::Lt(x, Splat(kInfinity)), result, x);
  result = hn::IfThenElse(hn::Eq(x, Splat(0.0f)), Splat(-kInfinity), result);
  return hn::IfThenElse(hn::Lt(x, Splat(0.0f)), Splat(std::numeric_limits<float>::quiet_NaN()),
                        result);
}

// The quotient makes up for the rounding of 1 + x.
HWY_INLINE Vec Log1p(Vec x) {
  const Vec sum = x + Splat(1.0f);
  const Vec kept = sum - Splat(1.0f);
  const Vec quotient = hn::IfThenElse(hn::Eq(kept, x), Splat(1.0f), x / kept);
  return hn::IfThenElse(hn::Eq(sum, Splat(1.0f)), x, Log(sum) * quotient);
}

HWY_INLINE Vec Tanh(Vec x) {
  x = Clip(x, Splat(-9.02f), Splat(9.02f));
  const Vec square = x * x;
  const Vec ratio =
      x * Polynomial(square, 1.0f, 0.13382681f, 0.00349745016f, 2.06356979e-05f, 1.33841166e-08f) /
      Polynomial(square, 1.0f, 0.467160022f, 0.0258843324f, 0.000328850502f, 7.7901782e-07f);
  // Exactly 1 at saturation, so that 1 + tanh(x) vanishes as it should.
  return hn::IfThenElse(hn::Gt(square, Splat(81.0f)), hn::CopySign(Splat(1.0f), x),
                        Clip(ratio, Splat(-1.0f), Splat(1.0f)));
}

HWY_INLINE Vec Sigmoid(Vec x) {
  return Splat(1.0f) / (Splat(1.0f) + Exp</*kExtremes=*/false>(hn::Neg(x)));
}

HWY_INLINE Vec Erf(Vec x) {
  const Vec magnitude = AtMost(hn::Abs(x), Splat(4.0f));
  const Vec near = x * Polynomial(x * x, 1.12837917f, -0.376126258f, 0.112835851f, -0.0268538112f,
                                  0.00518832623f, -0.000801017945f, 7.85381008e-05f);
  const Vec log2_complement =
      Polynomial(magnitude, -0.00104862794f, -1.62373296f, -0.924585214f, -0.145246934f,
                 0.0297863253f, -0.00381227138f, 0.000222945671f);
  return hn::IfThenElse(hn::Gt(magnitude, Splat(1.0f)),
                        hn::CopySign(Splat(1.0f) - Exp2OfNonPositive(log2_complement), x), near);
}

// The polynomial is the logarithm of the normal distribution's tail.
HWY_INLINE Vec Gelu(Vec x) {
  const Vec tail = Exp2OfNonPositive(
      Polynomial(hn::Abs(x), -1.0f, -1.15110793f, -0.459178377f, -0.0526014929f, 0.00723234523f,
                 -0.000276210362f, -0.000125355358f, 2.60744015e-05f, -1.69357734e-06f));
  return x * hn::IfThenElse(hn::Lt(x, hn::Zero(kFloats)), tail, Splat(1.0f) - tail);
}

}  // namespace vmexe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // VMEXE_KERNELS_SIMD_VECTOR_INL_H_
