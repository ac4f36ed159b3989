// Vectors of int32, and the passage of bytes to and from them.
//
// Highway's include guard toggles with the target.
#if defined(VMEXE_KERNELS_SIMD_INTEGERS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VMEXE_KERNELS_SIMD_INTEGERS_INL_H_
#undef VMEXE_KERNELS_SIMD_INTEGERS_INL_H_
#else
#define VMEXE_KERNELS_SIMD_INTEGERS_INL_H_
#endif

#include <cstring>
#include <type_traits>

#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace vmexe::HWY_NAMESPACE {

using Ints = hn::Vec<decltype(kInts)>;
#if HWY_TARGET != HWY_SCALAR
inline constexpr hn::Repartition<int16_t, Floats> kShorts;
using Shorts = hn::Vec<decltype(kShorts)>;
#endif

inline constexpr auto kByteSigns = static_cast<int32_t>(0x80808080);

HWY_INLINE Ints SplatInt(int32_t value) { return hn::Set(kInts, value); }
HWY_INLINE Ints AsInts(Vec bits) { return hn::BitCast(kInts, bits); }
HWY_INLINE Vec AsFloats(Ints bits) { return hn::BitCast(kFloats, bits); }

// Loads floats as they are, and integers as int32.
template <typename Access>
HWY_INLINE Vec LoadWide(Access access, const float* from) {
  return access.Load(from);
}
template <typename Access>
HWY_INLINE Ints LoadWide(Access access, const int32_t* from) {
  return AsInts(access.Load(reinterpret_cast<const float*>(from)));
}
template <typename Byte>
  requires(sizeof(Byte) == 1)
HWY_INLINE Ints LoadWide(Whole /*access*/, const Byte* from) {
  return hn::PromoteTo(kInts, hn::LoadU(hn::Rebind<Byte, Floats>(), from));
}
template <typename Byte>
  requires(sizeof(Byte) == 1)
HWY_INLINE Ints LoadWide(Partial access, const Byte* from) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return hn::PromoteTo(kInts, hn::Vec128<Byte>{_mm_maskz_loadu_epi8(access.mask().raw, from)});
#else
  Byte lanes[kLanes] = {};
  std::copy_n(from, access.count(), lanes);
  return LoadWide(Whole(), lanes);
#endif
}

// The reverse. Bytes keep the low bits.
template <typename Access>
HWY_INLINE void StoreNarrow(Access access, Vec value, float* to) {
  access.Store(value, to);
}
template <typename Access>
HWY_INLINE void StoreNarrow(Access access, Ints value, int32_t* to) {
  access.Store(AsFloats(value), reinterpret_cast<float*>(to));
}
template <typename Byte>
  requires(sizeof(Byte) == 1)
HWY_INLINE void StoreNarrow(Whole /*access*/, Ints value, Byte* to) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm512_maskz_cvtepi32_epi8(0xFFFF, value.raw));
#else
  const hn::Rebind<uint8_t, Floats> bytes;
  hn::StoreU(hn::TruncateTo(bytes, hn::BitCast(hn::RebindToUnsigned<Floats>(), value)), bytes,
             reinterpret_cast<uint8_t*>(to));
#endif
}
template <typename Byte>
  requires(sizeof(Byte) == 1)
HWY_INLINE void StoreNarrow(Partial access, Ints value, Byte* to) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  _mm_mask_storeu_epi8(to, access.mask().raw, _mm512_maskz_cvtepi32_epi8(0xFFFF, value.raw));
#else
  Byte lanes[kLanes];
  StoreNarrow(Whole(), value, lanes);
  std::copy_n(lanes, access.count(), to);
#endif
}

// The nearest integer, with ties to even, of a float whose magnitude is below 2^22, plus `offset`.
HWY_INLINE Ints RoundSmall(Vec x, Ints offset) {
  const Vec rounder = Splat(0x1.8p23f);  // Adding it leaves an integer in the low bits.
  return AsInts(x + rounder) - (AsInts(rounder) - offset);
}

// Clamps as Clip does, but NaN gives `low`.
HWY_INLINE Vec Saturate(Vec x, Vec low, Vec high) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
  return hn::Min(hn::Max(x, low), high);
#else
  return hn::IfThenElse(hn::Gt(x, low), AtMost(x, high), low);
#endif
}

template <typename Byte>
HWY_INLINE Ints Quantize(Vec x, Vec scale, Vec zero_point) {
  using Limits = std::numeric_limits<Byte>;
  return RoundSmall(
      Saturate(x / scale, Splat(Limits::min()) - zero_point, Splat(Limits::max()) - zero_point),
      RoundSmall(zero_point, hn::Zero(kInts)));
}

}  // namespace vmexe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
