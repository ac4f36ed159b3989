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

template <typename T, typename Vector>
HWY_INLINE void Fill(T* first, int64_t count, Vector value) {
  ForEachVector(count, [&](int64_t i, auto access)
                           VMEXE_SIMD_LAMBDA { StoreNarrow(access, value, first + i); });
}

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

// Calls convert(from, runs, run length, to) for each row, where runs of whole words count as one.
template <typename T, typename Convert>
HWY_INLINE void ForEachRow(const T* from, WordRows r, int per_word, float* to,
                           const Convert& convert) {
  const int64_t words = r.runs * DivideRoundingUp(r.run_length, per_word);
  if (r.run_length % per_word == 0) r.run_length *= std::exchange(r.runs, 1);

  for (int64_t row = 0; row < r.rows; ++row) {
    float* first = to + row * r.to_stride;
    Fill(first, r.head, Splat(r.padding));
    convert(from + row * r.from_stride, r.runs, r.run_length, first + r.head);
    Fill(first + r.head + words, r.tail, Splat(r.padding));
  }
}

void Round(const float* image, const WordRows& rows, float* words) {
  WithBest<NativeBfloat16s, PortableBfloat16s>([&]<typename Arithmetic>() VMEXE_SIMD_LAMBDA {
    ForEachRow(image, rows, 2, words,
               [](const float* from, int64_t runs, int64_t length, float* first) VMEXE_SIMD_LAMBDA {
                 for (auto* to = reinterpret_cast<uint16_t*>(first); runs > 0;
                      --runs, from += length, to += RoundUp(length, 2)) {
                   for (int64_t i = RoundVectors<Arithmetic>(from, length, to); i < length; ++i)
                     to[i] = FloatToBfloat16(from[i]);
                   if (length % 2 != 0) to[length] = 0;
                 }
               });
  });
}

// Whole vectors run over into the next run, which is then written again.
template <typename Bytes>
HWY_INLINE void CopyRuns(Bytes bytes, const uint8_t* from, int64_t runs, int64_t length,
                         uint8_t flip, uint8_t* to) {
  constexpr auto kSize = static_cast<int64_t>(hn::MaxLanes(Bytes()));
  for (int64_t left = runs * length; left > 0;
       left -= length, from += length, to += RoundUp(length, 4)) {
    const auto copy = [&](int64_t i) VMEXE_SIMD_LAMBDA {
      hn::StoreU(hn::Xor(hn::LoadU(bytes, from + i), hn::Set(bytes, flip)), bytes, to + i);
    };
    int64_t i = 0;
    for (; i < length && i + kSize <= left; i += kSize) copy(i);
    if (i < length && length >= kSize) {
      copy(length - kSize);
    } else {
      for (; i < length; ++i) to[i] = from[i] ^ flip;
    }
  }
}

// The pixels of a picture go four at a time.
HWY_INLINE void CopyShortRuns(const uint8_t* from, int64_t runs, int64_t length, uint8_t flip,
                              uint8_t* to) {
#if HWY_TARGET != HWY_SCALAR
  const hn::FixedTag<uint8_t, 16> bytes;
  const hn::FixedTag<uint32_t, 4> words;
  const auto sources = hn::BitCast(
      bytes, hn::Iota(words, 0) * hn::Set(words, length * 0x01010101) + hn::Set(words, 0x03020100));
  for (; runs * length >= 16; runs -= 4, from += 4 * length, to += 16) {
    hn::StoreU(hn::Xor(hn::TableLookupBytes(hn::LoadU(bytes, from), sources), hn::Set(bytes, flip)),
               bytes, to);
  }
#endif
  CopyRuns(hn::CappedTag<uint8_t, 4>(), from, runs, length, flip, to);
}

void Copy(const uint8_t* image, const WordRows& rows, uint8_t flip, float* words) {
  ForEachRow(image, rows, 4, words,
             [flip](const uint8_t* from, int64_t runs, int64_t length, float* first)
                 VMEXE_SIMD_LAMBDA {
                   auto* to = reinterpret_cast<uint8_t*>(first);
                   if (length < 4) return CopyShortRuns(from, runs, length, flip, to);
                   if (length < 64)
                     return CopyRuns(hn::CappedTag<uint8_t, 16>(), from, runs, length, flip, to);
                   CopyRuns(hn::ScalableTag<uint8_t>(), from, runs, length, flip, to);
                 });
}

template <int kRows>
HWY_INLINE void InterleaveRows(const ByteRows& given, int32_t* to) {
  const uint8_t* rows[kRows];
  Unrolled<kRows>([&]<int kRow>() VMEXE_SIMD_LAMBDA { rows[kRow] = given.rows[kRow]; });
  const Ints flips = SplatInt(static_cast<int32_t>(given.flip * (0x01010101u >> 8 * (4 - kRows))));
  ForEachVector(given.length, [&](int64_t i, auto access) VMEXE_SIMD_LAMBDA {
    Ints words = flips;
    Unrolled<kRows>([&]<int kRow>() VMEXE_SIMD_LAMBDA {
      const Ints bytes = LoadWide(access, rows[kRow] + i);
      words = hn::Xor(words, kRow == 0 ? bytes : hn::ShiftLeft<8 * kRow>(bytes));
    });
    StoreNarrow(access, words, to + i);
  });
}

void Interleave(const ByteRows& rows, int32_t* to) {
  Fill(to, rows.head, SplatInt(rows.padding));
  Unrolled<4>([&]<int kIndex>() VMEXE_SIMD_LAMBDA {
    if (rows.count == kIndex + 1) InterleaveRows<kIndex + 1>(rows, to + rows.head);
  });
  Fill(to + rows.head + rows.length, rows.tail, SplatInt(rows.padding));
}

}  // namespace
}  // namespace vmexe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vmexe {

HWY_EXPORT(Round);
void RoundToWords(const float* from, const WordRows& rows, float* to) {
  HWY_DYNAMIC_DISPATCH(Round)(from, rows, to);
}

HWY_EXPORT(Copy);
void CopyToWords(const uint8_t* from, const WordRows& rows, uint8_t flip, float* to) {
  HWY_DYNAMIC_DISPATCH(Copy)(from, rows, flip, to);
}

HWY_EXPORT(Interleave);
void InterleaveBytes(const ByteRows& rows, int32_t* to) {
  HWY_DYNAMIC_DISPATCH(Interleave)(rows, to);
}

}  // namespace vmexe
#endif
