#include "kernels/simd/few_rows.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/few_rows.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"
#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace vmexe::HWY_NAMESPACE {
namespace {

// Adds the products at the depths [begin, end) to a tile.
template <int kRows, int kVectors, typename Access>
HWY_INLINE void AddToTile(const UnpackedProduct& p, int64_t row, int64_t column, int64_t begin,
                          int64_t end, Access access) {
  Vec sums[kRows * kVectors];
  const auto place = [&](int index) VMEXE_SIMD_LAMBDA {
    return p.out + (row + index / kVectors) * p.out_stride + column + index % kVectors * kLanes;
  };
  Unrolled<kRows * kVectors>([&]<int kIndex>() VMEXE_SIMD_LAMBDA {
    sums[kIndex] = begin == 0 ? hn::Zero(kFloats) : access.Load(place(kIndex));
  });
  const float* a = p.a + row * p.a_stride;
  const float* b = p.b + begin * p.b_stride + column;
  for (int64_t k = begin; k < end; ++k, b += p.b_stride) {
    Unrolled<kVectors>([&]<int kVector>() VMEXE_SIMD_LAMBDA {
      const Vec weights = Pinned(access.Load(b + kVector * kLanes));
      Unrolled<kRows>([&]<int kRow>() VMEXE_SIMD_LAMBDA {
        Vec& sum = sums[kRow * kVectors + kVector];
        sum = hn::MulAdd(Splat(a[kRow * p.a_stride + k]), weights, sum);
      });
    });
  }
  Unrolled<kRows * kVectors>([&]<int kIndex>()
                                 VMEXE_SIMD_LAMBDA { access.Store(sums[kIndex], place(kIndex)); });
}

template <int kRows>
void AddToRows(const UnpackedProduct p, int64_t row, int64_t begin, int64_t end) {
  constexpr int kVectors = std::min(4, kRegisters / 2 / kRows);
  int64_t column = 0;
  for (; column + kVectors * kLanes <= p.columns; column += kVectors * kLanes)
    AddToTile<kRows, kVectors>(p, row, column, begin, end, Whole());
  ForEachVector(p.columns - column, [&](int64_t offset, auto access) VMEXE_SIMD_LAMBDA {
    AddToTile<kRows, 1>(p, row, column + offset, begin, end, access);
  });
}

void Unpacked(const UnpackedProduct& p) {
  static constexpr decltype(&AddToRows<1>) kByRows[] = {AddToRows<1>, AddToRows<2>, AddToRows<3>,
                                                        AddToRows<4>};
  // Long rows of B are read a few at a time, as streams that the hardware can follow.
  const int64_t slab = p.columns <= 4 * kLanes ? p.depth : p.rows == 1 ? 8 : 16;
  int64_t begin = 0;
  do {
    for (int64_t row = 0; row < p.rows; row += 4)
      kByRows[std::min<int64_t>(p.rows - row, 4) - 1](p, row, begin,
                                                      std::min(begin + slab, p.depth));
  } while ((begin += slab) < p.depth);
}

template <int kColumns>
HWY_INLINE void DotTile(const UnpackedProduct& p, int64_t column) {
  const float* b = p.b + column * p.b_stride;
  for (int64_t row = 0; row < p.rows; ++row) {
    Vec sums[kColumns];
    Unrolled<kColumns>([&]<int kColumn>() VMEXE_SIMD_LAMBDA { sums[kColumn] = hn::Zero(kFloats); });
    ForEachVector(p.depth, [&](int64_t k, auto access) VMEXE_SIMD_LAMBDA {
      const Vec a = Pinned(access.Load(p.a + row * p.a_stride + k));
      Unrolled<kColumns>([&]<int kColumn>() VMEXE_SIMD_LAMBDA {
        sums[kColumn] = hn::MulAdd(a, access.Load(b + kColumn * p.b_stride + k), sums[kColumn]);
      });
    });
    Unrolled<kColumns>([&]<int kColumn>() VMEXE_SIMD_LAMBDA {
      p.out[row * p.out_stride + column + kColumn] = SumOf(sums[kColumn]);
    });
  }
}

void Transposed(const UnpackedProduct& given) {
  const UnpackedProduct p = given;
  int64_t column = 0;
  for (; column + 4 <= p.columns; column += 4) DotTile<4>(p, column);
  for (; column < p.columns; ++column) DotTile<1>(p, column);
}

}  // namespace
}  // namespace vmexe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vmexe {

HWY_EXPORT(Unpacked);
void MultiplyUnpacked(const UnpackedProduct& product) { HWY_DYNAMIC_DISPATCH(Unpacked)(product); }

HWY_EXPORT(Transposed);
void MultiplyByTransposed(const UnpackedProduct& product) {
  HWY_DYNAMIC_DISPATCH(Transposed)(product);
}

}  // namespace vmexe
#endif
