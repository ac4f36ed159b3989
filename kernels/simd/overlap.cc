#include "kernels/simd/overlap.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/overlap.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"
#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace vmexe::HWY_NAMESPACE {
namespace {

template <typename Access>
HWY_INLINE bool Overlaps(const Box& box, const BoxList& list, int64_t first, float threshold,
                         Access access) {
  const Vec zero = hn::Zero(kFloats);
  const auto extent = [&](int axis) VMEXE_SIMD_LAMBDA {
    const Vec low = hn::Max(Splat(box.low[axis]), access.Load(list.field(axis) + first));
    const Vec high = hn::Min(Splat(box.high[axis]), access.Load(list.field(2 + axis) + first));
    return hn::Max(high - low, zero);
  };
  const Vec intersection = extent(0) * extent(1);
  // Most boxes do not touch, and need no division.
  if (hn::AllFalse(kFloats, hn::Gt(intersection, zero))) return false;
  const Vec both = Splat(box.area) + access.Load(list.field(4) + first) - intersection;
  return !hn::AllFalse(kFloats,
                       hn::And(hn::Gt(both, zero), hn::Gt(intersection / both, Splat(threshold))));
}

bool AnyOverlap(const Box& box, const BoxList& list, float threshold) {
  int64_t i = 0;
  for (; i + kLanes <= list.size(); i += kLanes) {
    if (Overlaps(box, list, i, threshold, Whole())) return true;
  }
  return i < list.size() && Overlaps(box, list, i, threshold, Partial(list.size() - i));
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

}  // namespace vmexe
#endif
