#include "kernels/simd/overlap.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/overlap.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"
#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace vmexe::HWY_NAMESPACE {
namespace {

bool AnyOverlap(const Box& box, const BoxList& list, float threshold) {
  // I / (A + B - I) > t needs I > (A + B) t / (1 + t). That only screens, with room
  // for its rounding; division decides.
  const Vec share = Splat(0.99f * threshold / (1 + threshold));
  const Vec area = Splat(box.area);
  const Vec zero = hn::Zero(kFloats);
  for (const BoxBlock& block : list) {
    for (int64_t i = 0; i < BoxBlock::kSize; i += kLanes) {
      const auto extent = [&](int axis) VMEXE_SIMD_LAMBDA {
        return hn::Min(Splat(box.high[axis]), Whole::Load(block.high[axis] + i)) -
               hn::Max(Splat(box.low[axis]), Whole::Load(block.low[axis] + i));
      };
      const Vec intersection = hn::Max(extent(0), zero) * extent(1);
      const Vec areas = area + Whole::Load(block.area + i);
      if (HWY_LIKELY(hn::AllFalse(kFloats, hn::Gt(intersection, areas * share)))) continue;
      const Vec both = areas - intersection;
      const auto comparable =
          hn::And(hn::Gt(both, zero), hn::Eq(Whole::Load(block.group + i), Splat(box.group)));
      if (!hn::AllFalse(kFloats,
                        hn::And(comparable, hn::Gt(intersection / both, Splat(threshold))))) {
        return true;
      }
    }
  }
  return false;
}

void Greater(const float* scores, int64_t count, int32_t* greater) {
  constexpr int kVectors = 4;
  static_assert(kRankGrain % (kVectors * kLanes) == 0);
  for (int64_t first = 0; first < count; first += kVectors * kLanes) {
    Vec own[kVectors];
    hn::Vec<decltype(kInts)> counts[kVectors];
    for (int v = 0; v < kVectors; ++v) {
      own[v] = Whole::Load(scores + first + v * kLanes);
      counts[v] = hn::Zero(kInts);
    }
    for (int64_t other = 0; other < count; ++other) {
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) {
        counts[v] = hn::IfThenElse(hn::RebindMask(kInts, hn::Gt(Splat(scores[other]), own[v])),
                                   counts[v] + hn::Set(kInts, 1), counts[v]);
      }
    }
    for (int v = 0; v < kVectors; ++v) hn::StoreU(counts[v], kInts, greater + first + v * kLanes);
  }
}

int64_t Within(const float* scores, int64_t count, float low, float high, int32_t* indices) {
  static_assert(kLanes <= kIndexSlack);
  int64_t found = 0;
  auto positions = hn::Iota(kInts, 0);
  ForEachVector(count, [&](int64_t i, auto access) VMEXE_SIMD_LAMBDA {
    const Vec score = access.Or(access.Load(scores + i), Splat(low));
    const auto inside =
        hn::RebindMask(kInts, hn::And(hn::Gt(score, Splat(low)), hn::Le(score, Splat(high))));
    // Only AVX-512 has an instruction to compress, which is cheaper than a branch.
    if (kLanes == 16 || !hn::AllFalse(kInts, inside)) {
      // Compressing in a register is much faster than into memory on some cores.
      hn::StoreU(hn::Compress(positions, inside), kInts, indices + found);
      found += static_cast<int64_t>(hn::CountTrue(kInts, inside));
    }
    positions += hn::Set(kInts, kLanes);
  });
  return found;
}

}  // namespace
}  // namespace vmexe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vmexe {

HWY_EXPORT(AnyOverlap);
bool OverlapsAny(const Box& box, const BoxList& list, float threshold) {
  return HWY_DYNAMIC_DISPATCH(AnyOverlap)(box, list, threshold);
}

HWY_EXPORT(Greater);
void CountGreater(const float* scores, int64_t count, int32_t* greater) {
  HWY_DYNAMIC_DISPATCH(Greater)(scores, count, greater);
}

HWY_EXPORT(Within);
int64_t IndicesWithin(const float* scores, int64_t count, float low, float high, int32_t* indices) {
  return HWY_DYNAMIC_DISPATCH(Within)(scores, count, low, high, indices);
}

}  // namespace vmexe
#endif
