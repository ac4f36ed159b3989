// From vectors of int32 sums to bytes.
//
// Highway's include guard toggles with the target.
#if defined(VMEXE_KERNELS_SIMD_SCALING_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VMEXE_KERNELS_SIMD_SCALING_INL_H_
#undef VMEXE_KERNELS_SIMD_SCALING_INL_H_
#else
#define VMEXE_KERNELS_SIMD_SCALING_INL_H_
#endif

#include "kernels/simd/integers-inl.h"
#include "kernels/simd/scaling.h"

HWY_BEFORE_NAMESPACE();
namespace vmexe::HWY_NAMESPACE {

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

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  // Packing saturates to int8, so uint8 is shifted there and back.
  HWY_INLINE ByteWriter(int64_t zero_point, int64_t low, int64_t high) {
    const int shift = std::max(high, zero_point) > INT8_MAX ? 128 : 0;
    zero_point_ = hn::Set(kShorts, static_cast<int16_t>(zero_point - shift));
    low_ = hn::Set(kBytes, static_cast<int8_t>(low - shift));
    high_ = hn::Set(kBytes, static_cast<int8_t>(high - shift));
    shift_ = hn::Set(kBytes, static_cast<int8_t>(shift));
  }

  HWY_INLINE void Write(const Ints* chunk, int64_t count, uint8_t* to) const {
    Store(hn::Xor(hn::Min(hn::Max(Pack(chunk), low_), high_), shift_), count,
          reinterpret_cast<int8_t*>(to));
  }

 private:
  static constexpr hn::ScalableTag<int8_t> kBytes = {};
  using Bytes = hn::Vec<decltype(kBytes)>;

#if HWY_TARGET <= HWY_AVX3
  HWY_INLINE Bytes Pack(const Ints* chunk) const {
    const __m512i low = _mm512_packs_epi32(chunk[0].raw, chunk[1].raw);
    const __m512i high = _mm512_packs_epi32(chunk[2].raw, chunk[3].raw);
    return Bytes{_mm512_maskz_permutexvar_epi32(
        0xFFFF, _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15),
        _mm512_packs_epi16(Centered({low}).raw, Centered({high}).raw))};
  }
  static HWY_INLINE void Store(Bytes bytes, int64_t count, int8_t* to) {
    _mm512_mask_storeu_epi8(to, _bzhi_u64(~uint64_t{0}, count), bytes.raw);
  }
#else
  HWY_INLINE Bytes Pack(const Ints* chunk) const {
    const __m256i low = _mm256_packs_epi32(chunk[0].raw, chunk[1].raw);
    const __m256i high = _mm256_packs_epi32(chunk[2].raw, chunk[3].raw);
    return Bytes{
        _mm256_permutevar8x32_epi32(_mm256_packs_epi16(Centered({low}).raw, Centered({high}).raw),
                                    _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))};
  }
  static HWY_INLINE void Store(Bytes bytes, int64_t count, int8_t* to) {
    if (count == kVectors * kLanes) return hn::StoreU(bytes, kBytes, to);
    int8_t lanes[kVectors * kLanes];
    hn::StoreU(bytes, kBytes, lanes);
    std::copy_n(lanes, count, to);
  }
#endif
  HWY_INLINE Shorts Centered(Shorts x) const { return hn::SaturatedAdd(x, zero_point_); }

  Shorts zero_point_;
  Bytes low_;
  Bytes high_;
  Bytes shift_;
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
#elif HWY_ARCH_X86 && HWY_TARGET == HWY_AVX2
  return Ints{_mm256_cvtps_epi32(AtMost(x, Splat(1024)).raw)};
#else
  return RoundSmall(Saturate(x, Splat(-1024), Splat(1024)), hn::Zero(kInts));
#endif
}

// These round the sums of the vector of channels that starts at `channel`.

class FloatScaler {
 public:
  HWY_INLINE FloatScaler(const Scaling& s, int64_t channel)
      : scale_(Whole::Load(s.scales + channel)), shift_(Whole::Load(s.shifts + channel)) {}

  HWY_INLINE Ints operator()(Ints sums) const {
    return RoundForBytes(hn::ConvertTo(kFloats, sums) * scale_ + shift_);
  }

 private:
  Vec scale_;
  Vec shift_;
};

template <typename Rescale>
struct FixedScaler : Rescale {
  HWY_INLINE FixedScaler(const Scaling& s, int64_t channel)
      : Rescale(LoadWide(Whole(), s.multipliers + channel),
                LoadWide(Whole(), s.exponents + channel)) {}
};

}  // namespace vmexe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
