#include "kernels/simd/words.h"

#include <algorithm>
#include <utility>

#include "base/half.h"
#include "base/shape.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/words.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"
#include "kernels/simd/dots-inl.h"

HWY_BEFORE_NAMESPACE();
namespace vmexe::HWY_NAMESPACE {
namespace {

// How many floats of a run it has rounded.
template <typename Arithmetic>
HWY_INLINE int64_t RoundVectors(const float* from, int64_t length, uint16_t* to) {
  int64_t i = 0;
  if constexpr (requires { &Arithmetic::Round; }) {
    for (; i + 2 * kLanes <= length; i += 2 * kLanes) {
      Whole::Store(Arithmetic::Round(Whole::Load(from + i), Whole::Load(from + i + kLanes)),
                   reinterpret_cast<float*>(to + i));
    }
  }
  for (const hn::Rebind<uint16_t, Floats> halves; i + kLanes <= length; i += kLanes) {
    const Vec x = Whole::Load(from + i);
    const Ints odd = hn::And(hn::ShiftRight<16>(AsInts(x)), SplatInt(1));
    const Vec rounded = hn::IfThenElse(hn::IsNaN(x), AsFloats(SplatInt(-1)),
                                       AsFloats(AsInts(x) + odd + SplatInt(0x7FFF)));
    hn::StoreU(hn::TruncateTo(halves, hn::ShiftRight<16>(
                                          hn::BitCast(hn::RebindToUnsigned<Floats>(), rounded))),
               halves, to + i);
  }
  return i;
}

void Round(const float* from, int64_t count, int64_t length, float* words) {
  if (length % 2 == 0) length *= std::exchange(count, 1);
  auto* to = reinterpret_cast<uint16_t*>(words);
  WithBest<NativeBfloat16s, PortableBfloat16s>([&]<typename Arithmetic>() VMEXE_SIMD_LAMBDA {
    for (; count > 0; --count, from += length, to += RoundUp(length, 2)) {
      std::transform(from + RoundVectors<Arithmetic>(from, length, to), from + length,
                     to + length - length % kLanes, FloatToBfloat16);
      if (length % 2 != 0) to[length] = 0;
    }
  });
}

// Whole vectors run over into the next run, which is then written again.
template <typename Bytes>
HWY_INLINE void CopyRuns(Bytes bytes, const uint8_t* from, int64_t count, int64_t length,
                         uint8_t flip, uint8_t* to) {
  constexpr auto kSize = static_cast<int64_t>(hn::MaxLanes(Bytes()));
  for (int64_t left = count * length; left > 0;
       left -= length, from += length, to += RoundUp(length, 4)) {
    int64_t i = 0;
    for (; i < length && i + kSize <= left; i += kSize) {
      hn::StoreU(hn::Xor(hn::LoadU(bytes, from + i), hn::Set(bytes, flip)), bytes, to + i);
    }
    for (; i < length; ++i) to[i] = from[i] ^ flip;
  }
}

void Copy(const uint8_t* from, int64_t count, int64_t length, uint8_t flip, float* words) {
  if (length % 4 == 0) length *= std::exchange(count, 1);
  auto* to = reinterpret_cast<uint8_t*>(words);
  if (length < 4) return CopyRuns(hn::CappedTag<uint8_t, 4>(), from, count, length, flip, to);
  if (length < 32) return CopyRuns(hn::CappedTag<uint8_t, 16>(), from, count, length, flip, to);
  CopyRuns(hn::ScalableTag<uint8_t>(), from, count, length, flip, to);
}

template <int kRows>
void InterleaveRows(const uint8_t* const* given, int64_t length, uint8_t flip, int32_t* to) {
  const uint8_t* rows[kRows];
  std::copy_n(given, kRows, rows);
  const Ints flips = SplatInt(static_cast<int32_t>(flip * (0x01010101u >> 8 * (4 - kRows))));
  ForEachVector(length, [&](int64_t i, auto access) VMEXE_SIMD_LAMBDA {
    Ints words = flips;
    Unrolled<kRows>([&]<int kRow>() VMEXE_SIMD_LAMBDA {
      const Ints bytes = LoadWide(access, rows[kRow] + i);
      words = hn::Xor(words, kRow == 0 ? bytes : hn::ShiftLeft<8 * kRow>(bytes));
    });
    StoreNarrow(access, words, to + i);
  });
}

void Interleave(const uint8_t* const* rows, int num_rows, int64_t length, uint8_t flip,
                int32_t* to) {
  static constexpr decltype(&InterleaveRows<1>) kByRows[] = {InterleaveRows<1>, InterleaveRows<2>,
                                                             InterleaveRows<3>, InterleaveRows<4>};
  kByRows[num_rows - 1](rows, length, flip, to);
}

}  // namespace
}  // namespace vmexe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vmexe {

HWY_EXPORT(Round);
void RoundToWords(const float* from, int64_t count, int64_t length, float* to) {
  HWY_DYNAMIC_DISPATCH(Round)(from, count, length, to);
}

HWY_EXPORT(Copy);
void CopyToWords(const uint8_t* from, int64_t count, int64_t length, uint8_t flip, float* to) {
  HWY_DYNAMIC_DISPATCH(Copy)(from, count, length, flip, to);
}

HWY_EXPORT(Interleave);
void InterleaveBytes(const uint8_t* const* rows, int num_rows, int64_t length, uint8_t flip,
                     int32_t* to) {
  HWY_DYNAMIC_DISPATCH(Interleave)(rows, num_rows, length, flip, to);
}

}  // namespace vmexe
#endif
