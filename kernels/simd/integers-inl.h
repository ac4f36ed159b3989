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
requires(sizeof(Byte) == 1) HWY_INLINE Ints LoadWide(Whole /*access*/, const Byte* from) {
  return hn::PromoteTo(kInts, hn::LoadU(hn::Rebind<Byte, Floats>(), from));
}
template <typename Byte>
requires(sizeof(Byte) == 1) HWY_INLINE Ints LoadWide(Partial access, const Byte* from) {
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
requires(sizeof(Byte) == 1) HWY_INLINE void StoreNarrow(Whole /*access*/, Ints value, Byte* to) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm512_maskz_cvtepi32_epi8(0xFFFF, value.raw));
#else
  const hn::Rebind<uint8_t, Floats> bytes;
  hn::StoreU(hn::TruncateTo(bytes, hn::BitCast(hn::RebindToUnsigned<Floats>(), value)), bytes,
             reinterpret_cast<uint8_t*>(to));
#endif
}
template <typename Byte>
requires(sizeof(Byte) == 1) HWY_INLINE void StoreNarrow(Partial access, Ints value, Byte* to) {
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

// floor((x * factor + 2^30 + carry * 2^31) / 2^kShift), worked out in 64 bits. With kBorrows, the
// carry is one less where x is negative.
template <int kShift, bool kBorrows = false>
class HighProduct {
 public:
#if HWY_TARGET == HWY_SCALAR
  HighProduct(Ints factor, Ints carry)
      : factor_(factor.raw), addend_((2 * int64_t{carry.raw} + 1) << 30) {}

  Ints operator()(Ints x) const {
    const int64_t borrow = kBorrows && x.raw < 0 ? int64_t{1} << 31 : 0;
    return SplatInt(static_cast<int32_t>((x.raw * factor_ + addend_ - borrow) >> kShift));
  }

 private:
  int64_t factor_;
  int64_t addend_;
#else
  HWY_INLINE HighProduct(Ints factor, Ints carry)
      : factors_{factor, hn::Shuffle2301(factor)},
        addends_{Addend(carry), Addend(hn::Shuffle2301(carry))} {}

  HWY_INLINE Ints operator()(Ints x) const {
    const Longs even = Product(x, 0);
    Longs odd = Product(hn::Shuffle2301(x), 1);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    if constexpr (kShift == 32)
      return Ints{_mm512_mask_shuffle_epi32(odd.raw, 0x5555, even.raw, _MM_PERM_CDAB)};
#endif
    if constexpr (kShift < 32) odd = hn::ShiftLeft<32 - kShift>(odd);
    return hn::OddEven(hn::BitCast(kInts, odd), hn::BitCast(kInts, hn::ShiftRight<kShift>(even)));
  }

 private:
  static constexpr hn::Repartition<uint64_t, Floats> kLongs = {};
  using Longs = hn::Vec<decltype(kLongs)>;

  static HWY_INLINE Longs Addend(Ints carry) {
    return hn::ShiftRight<1>(hn::ShiftLeft<32>(hn::BitCast(kLongs, carry))) +
           hn::Set(kLongs, 1 << 30);
  }

  // Of the even lanes.
  HWY_INLINE Longs Product(Ints x, int half) const {
    const Longs sum = hn::BitCast(kLongs, hn::MulEven(x, factors_[half])) + addends_[half];
    return kBorrows ? sum - hn::And(hn::BitCast(kLongs, x), hn::Set(kLongs, uint64_t{1} << 31))
                    : sum;
  }

  Ints factors_[2];  // For the even and the odd lanes.
  Longs addends_[2];
#endif
};

// Fn::kRescale. An exponent outside [-31, 31] gives some result.
class Rescaler {
 public:
  HWY_INLINE Rescaler(Ints multiplier, Ints exponent)
      : product_(multiplier, hn::Zero(kInts)),
        left_(hn::Min(hn::Max(exponent, hn::Zero(kInts)), SplatInt(31))),
        right_(hn::Neg(hn::Min(hn::Max(exponent, SplatInt(-31)), hn::Zero(kInts)))),
        dropped_(hn::Not(hn::Shl(SplatInt(-1), right_))) {}

  HWY_INLINE Ints operator()(Ints x) const {
    const Ints y = product_(hn::Shl(x, left_));
    // The difference is negative if what the shift drops is above half, or half of a positive y.
    const Ints rounds_up =
        hn::ShiftRight<1>(dropped_) - hn::BroadcastSignBit(y) - hn::And(y, dropped_);
    return hn::Shr(y, right_) - hn::BroadcastSignBit(rounds_up);
  }

 private:
  HighProduct<31> product_;
  Ints left_;
  Ints right_;
  Ints dropped_;
};

// The same with both roundings in one, if exponents lie in [-31, -1]. Without kSigned, a negative
// result may be one too high.
template <bool kSigned>
class DownRescaler {
 public:
  HWY_INLINE DownRescaler(Ints multiplier, Ints exponent)
      : right_(hn::And(hn::Not(exponent), SplatInt(31))),
        product_(multiplier, hn::Shl(SplatInt(1), right_)) {}

  HWY_INLINE Ints operator()(Ints x) const { return hn::Shr(product_(x), right_); }

 private:
  Ints right_;
  HighProduct<32, kSigned> product_;
};

// Adds the zero point to a chunk of vectors, clamps them, and stores the first `count` as bytes.
class ByteWriter {
 public:
  static constexpr int kVectors = 4;

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  // Packing saturates to int8, so uint8 is shifted there and back.
  HWY_INLINE ByteWriter(int64_t zero_point, int64_t low, int64_t high) {
    const int shift = std::max(high, zero_point) > INT8_MAX ? 128 : 0;
    zero_point_ = _mm512_set1_epi16(static_cast<int16_t>(zero_point - shift));
    low_ = _mm512_set1_epi8(static_cast<char>(low - shift));
    high_ = _mm512_set1_epi8(static_cast<char>(high - shift));
    shift_ = _mm512_set1_epi8(static_cast<char>(shift));
  }

  HWY_INLINE void Write(const Ints* chunk, int64_t count, uint8_t* to) const {
    const auto shorts = [&](int first) VMEXE_SIMD_LAMBDA {
      return _mm512_adds_epi16(_mm512_packs_epi32(chunk[first].raw, chunk[first + 1].raw),
                               zero_point_);
    };
    const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    const __m512i bytes =
        _mm512_maskz_permutexvar_epi32(0xFFFF, order, _mm512_packs_epi16(shorts(0), shorts(2)));
    _mm512_mask_storeu_epi8(
        to, _bzhi_u64(~uint64_t{0}, count),
        _mm512_xor_si512(_mm512_min_epi8(_mm512_max_epi8(bytes, low_), high_), shift_));
  }

 private:
  __m512i zero_point_;
  __m512i low_;
  __m512i high_;
  __m512i shift_;
#else
  HWY_INLINE ByteWriter(int64_t zero_point, int64_t low, int64_t high)
      : zero_point_(SplatInt(zero_point)),
        low_(SplatInt(low - zero_point)),
        high_(SplatInt(high - zero_point)) {}

  HWY_INLINE void Write(const Ints* chunk, int64_t count, uint8_t* to) const {
    Unrolled<kVectors>([&]<int kVector>() VMEXE_SIMD_LAMBDA {
      const Ints bytes = hn::Min(hn::Max(chunk[kVector], low_), high_) + zero_point_;
      const int64_t left = count - kVector * kLanes;
      if (left >= kLanes) return StoreNarrow(Whole(), bytes, to + kVector * kLanes);
      if (left > 0) StoreNarrow(Partial(left), bytes, to + kVector * kLanes);
    });
  }

 private:
  Ints zero_point_;
  Ints low_;
  Ints high_;
#endif
};

// To the nearest integer, with ties to even. What lies beyond any byte stays beyond it.
HWY_INLINE Ints RoundForBytes(Vec x) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return Ints{_mm512_maskz_cvtps_epi32(
      0xFFFF, AtMost(x, Splat(1024)).raw)};  // The rest overflows to the lowest.
#else
  return RoundSmall(Saturate(x, Splat(-1024), Splat(1024)), hn::Zero(kInts));
#endif
}

}  // namespace vmexe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
