#include "kernels/simd/narrow_product.h"

#include <algorithm>

#include "base/tensor.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/narrow_product.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"
#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace vmexe::HWY_NAMESPACE {
namespace {

#if HWY_TARGET != HWY_SCALAR

// Rearranged weights must stay in L1.
constexpr int64_t kMaxColumnDepth = 1024;
constexpr int64_t kMaxSteps = 160;

HWY_INLINE const float* SegmentOf(const BlockProduct& p, int64_t segment, int64_t row) {
  return p.table != nullptr ? p.table[segment * p.rows + row] : p.a + row * p.a_stride;
}

// With a single column, the lanes go along the depth.
void MultiplyByColumn(const BlockProduct& p) {
  HWY_ALIGN float column[kMaxColumnDepth];
  for (int64_t k = 0; k < p.segments * p.segment_length; ++k) column[k] = p.b.data[k * kPanelWidth];
  constexpr int kRows = 4;
  for (int64_t first = 0; first < p.rows; first += kRows) {
    Vec sums[kRows];
    Unrolled<kRows>([&]<int kRow>() VMEXE_SIMD_LAMBDA { sums[kRow] = hn::Zero(kFloats); });
    for (int64_t segment = 0; segment < p.segments; ++segment) {
      const float* a[kRows];
      for (int i = 0; i < kRows; ++i) a[i] = SegmentOf(p, segment, std::min(first + i, p.rows - 1));
      ForEachVector(p.segment_length, [&](int64_t k, auto access) VMEXE_SIMD_LAMBDA {
        const Vec weights = Pinned(access.Load(column + segment * p.segment_length + k));
        Unrolled<kRows>([&]<int kRow>() VMEXE_SIMD_LAMBDA {
          sums[kRow] = hn::MulAdd(access.Load(a[kRow] + k), weights, sums[kRow]);
        });
      });
    }
    Unrolled<kRows>([&]<int kRow>() VMEXE_SIMD_LAMBDA {
      if (first + kRow >= p.rows) return;
      const int64_t place = (first + kRow) * p.out_stride;
      Vec sum = hn::SumOfLanes(kFloats, sums[kRow]);
      if (p.bias != nullptr) sum += Splat(*p.bias);
      if (p.finish.residual != nullptr) sum += Splat(p.finish.residual[place]);
      Activate<1>(p.finish.activation, &sum);
      p.out[place] = hn::GetLane(sum);
    });
  }
}

// A tile takes two steps of the depth at once: even lanes see the first element of A, and odd
// lanes the second. So each column has two lanes of sums, and columns come in halves of a
// vector. One lane is the column's own. The other is its neighbour's in a second vector, or
// for a last half, in the upper half of the same vector.
template <int kHalves>
struct PairedWeights {
  static constexpr bool kHasWhole = kHalves >= 2;
  static constexpr bool kHasHalf = kHalves % 2 == 1;
  static constexpr int64_t kHalfColumn = kHasWhole ? kLanes : 0;

  explicit HWY_INLINE PairedWeights(const BlockProduct& p) {
    const int64_t to_half = kHalfColumn == kPanelWidth ? kPanelWidth * p.b.depth : kHalfColumn;
    auto* step = steps;
    for (int64_t segment = 0; segment < p.segments; ++segment) {
      const float* b = p.b.data + (p.segment_depths != nullptr ? p.segment_depths[segment]
                                                               : segment * p.segment_length) *
                                      kPanelWidth;
      const auto own = [&](int64_t at) VMEXE_SIMD_LAMBDA {
        return hn::OddEven(Whole::Load(b + at + kPanelWidth), Whole::Load(b + at));
      };
      const auto swapped = [&](int64_t at) VMEXE_SIMD_LAMBDA {
        return hn::Reverse2(kFloats,
                            hn::OddEven(Whole::Load(b + at), Whole::Load(b + at + kPanelWidth)));
      };
      for (int64_t k = 0; k + 1 < p.segment_length; k += 2, b += 2 * kPanelWidth, ++step) {
        if constexpr (kHasWhole) {
          (*step)[0] = own(0);
          (*step)[1] = swapped(0);
        }
        if constexpr (kHasHalf)
          (*step)[kHalves - 1] = hn::ConcatLowerLower(kFloats, swapped(to_half), own(to_half));
      }
      if (p.segment_length % 2 == 0) continue;
      // An odd element at the end of a segment goes to the columns' own lanes alone.
      (*step)[0] = Whole::Load(b);
      if constexpr (kHasHalf) (*step)[kHalves - 1] = Whole::Load(b + to_half);
      ++step;
    }
  }

  Vec steps[kMaxSteps][kHalves];
};

template <int kRows, int kHalves>
HWY_NOINLINE void MultiplyTile(const BlockProduct& p, const PairedWeights<kHalves>& paired,
                               int64_t row, int64_t rows) {
  using Weights = PairedWeights<kHalves>;
  const auto for_each_row = [](const auto& body) VMEXE_SIMD_LAMBDA {
    Unrolled<kRows>([&]<int kI>() VMEXE_SIMD_LAMBDA { body(kI); });
  };
  Vec sums[kRows][kHalves];
  for_each_row([&](int i) VMEXE_SIMD_LAMBDA {
    Unrolled<kHalves>([&]<int kJ>() VMEXE_SIMD_LAMBDA { sums[i][kJ] = hn::Zero(kFloats); });
  });

  const int64_t length = p.segment_length;
  const auto* step = paired.steps;
  for (int64_t segment = 0; segment < p.segments; ++segment) {
    const float* a[kRows];
    for_each_row([&](int i) VMEXE_SIMD_LAMBDA {
      a[i] = Opaque(p.table != nullptr || i == 0
                        ? SegmentOf(p, segment, row + std::min<int64_t>(i, rows - 1))
                        : a[i - 1] + (i < rows ? p.a_stride : 0));
    });
    int64_t k = 0;
    for (; k + 1 < length; k += 2, ++step) {
      Vec weights[kHalves];
      Unrolled<kHalves>([&]<int kJ>() VMEXE_SIMD_LAMBDA { weights[kJ] = Pinned((*step)[kJ]); });
      for_each_row([&](int i) VMEXE_SIMD_LAMBDA {
        const Vec pair = Pinned(SplatPair(a[i] + k));
        Unrolled<kHalves>([&]<int kJ>() VMEXE_SIMD_LAMBDA {
          sums[i][kJ] = hn::MulAdd(pair, weights[kJ], sums[i][kJ]);
        });
      });
    }
    if (k == length) continue;
    for_each_row([&](int i) VMEXE_SIMD_LAMBDA {
      const Vec element = Splat(a[i][k]);
      if constexpr (Weights::kHasWhole) sums[i][0] = hn::MulAdd(element, (*step)[0], sums[i][0]);
      Vec& half = sums[i][kHalves - 1];
      if constexpr (Weights::kHasHalf)
        half = hn::IfThenElse(hn::FirstN(kFloats, kLanes / 2),
                              hn::MulAdd(element, (*step)[kHalves - 1], half), half);
    });
    ++step;
  }

  const auto finish = [&](int64_t column, const auto& total_of) VMEXE_SIMD_LAMBDA {
    const Partial access(std::min(kLanes, p.end_column - column));
    const Vec bias = p.bias != nullptr ? access.Load(p.bias + column) : hn::Zero(kFloats);
    const int64_t stride = p.out_stride;
    Vec totals[kRows];
    for_each_row([&](int i) VMEXE_SIMD_LAMBDA { totals[i] = total_of(sums[i]) + bias; });
    if (const float* residual = p.finish.residual) {
      residual += row * stride + column;
      for_each_row([&](int i) VMEXE_SIMD_LAMBDA {
        if (i < rows) totals[i] += access.Load(residual);
        residual = Opaque(residual + stride);
      });
    }
    Activate<kRows>(p.finish.activation, totals);
    float* out = p.out + row * stride + column;
    for_each_row([&](int i) VMEXE_SIMD_LAMBDA {
      if (i < rows) access.Store(totals[i], out);
      out = Opaque(out + stride);
    });
  };
  if constexpr (Weights::kHasWhole)
    finish(0,
           [](const Vec* own) VMEXE_SIMD_LAMBDA { return own[0] + hn::Reverse2(kFloats, own[1]); });
  if constexpr (Weights::kHasHalf) {
    finish(Weights::kHalfColumn, [](const Vec* own) VMEXE_SIMD_LAMBDA {
      const Vec half = own[kHalves - 1];
      return half + hn::Reverse2(kFloats, hn::ConcatUpperUpper(kFloats, half, half));
    });
  }
}

template <int kHalves>
HWY_NOINLINE void MultiplyTiles(const BlockProduct& p) {
  constexpr int kRows = std::min(8, (kRegisters - kHalves - 3) / kHalves);
  const PairedWeights<kHalves> paired(p);
  int64_t row = 0;
  for (; row + kRows <= p.rows; row += kRows) MultiplyTile<kRows, kHalves>(p, paired, row, kRows);
  for (; row < p.rows; row += 2)
    MultiplyTile<2, kHalves>(p, paired, row, std::min<int64_t>(2, p.rows - row));
}

bool NarrowProduct(const BlockProduct& p) {
  const int64_t halves = DivideRoundingUp(p.end_column, kLanes / 2);
  if (p.first_column > 0 || halves < 1 || halves > 3) return false;
  if (p.end_column == 1 && p.segment_length >= 2 * kLanes &&
      p.segments * p.segment_length <= kMaxColumnDepth && p.segment_depths == nullptr) {
    MultiplyByColumn(p);
    return true;
  }
  if (p.segments * DivideRoundingUp(p.segment_length, 2) > kMaxSteps) return false;
  (halves == 1 ? MultiplyTiles<1> : halves == 2 ? MultiplyTiles<2> : MultiplyTiles<3>)(p);
  return true;
}

#else

bool NarrowProduct(const BlockProduct& /*p*/) { return false; }

#endif

}  // namespace
}  // namespace vmexe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vmexe {

HWY_EXPORT(NarrowProduct);
bool MultiplyNarrow(const BlockProduct& product) {
  return HWY_DYNAMIC_DISPATCH(NarrowProduct)(product);
}

}  // namespace vmexe
#endif
